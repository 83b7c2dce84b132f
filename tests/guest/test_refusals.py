"""The kernel's ways to keep the module out, and that the manual quotes them rightly."""

import re

import pytest

from rig.cache import CHECKOUT
from rig.module import SYSFS, insmod

pytestmark = [pytest.mark.kernels("5.10", "6.1", "6.12", "7.3"),
              pytest.mark.slow_on("5.10", "7.3")]

QUOTED = [line.strip() for line in (CHECKOUT / "docs/troubleshooting.md").read_text().splitlines()
          if line.startswith("    ")]


def messages(guest):
    return re.findall(r"^\[[ \d.]+\] (.*?)\r", guest.log, re.M)


@pytest.mark.parametrize("option", ["lockdown=integrity", "module.sig_enforce=1",
                                    "module_blacklist=callchain_fix"])
def test_manual_quotes_the_refusal(guest, option):
    guest.reboot(option)
    outcome = guest.attempt("""
        mkdir -p /tmp/lib/modules/$(uname -r)
        cp bin/callchain_fix.ko /tmp/lib/modules/$(uname -r)
        depmod --basedir /tmp 2>/dev/null
        modprobe --dirname /tmp callchain_fix""")
    printed = [outcome.stderr.strip(), *messages(guest)]
    assert outcome.status and len(printed) > 1
    assert [line for line in printed if line not in QUOTED] == []
    guest.run(f"test ! -e {SYSFS}")


def test_manual_quotes_the_taint(guest):
    guest.reboot()
    guest.run(insmod())
    taints = [line for line in messages(guest) if "taint" in line]
    assert len(taints) == 2 and set(taints) <= set(QUOTED), taints
    assert guest.run("cat /sys/module/callchain_fix/taint") == "OE\n"
