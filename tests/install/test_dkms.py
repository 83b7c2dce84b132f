"""Plain DKMS on a clone, with each suite's own dkms, for a kernel that is not running."""

import re
import shutil

import pytest

from rig.cache import CHECKOUT, RigError
from rig.checkout import clone, version
from rig.module import FIXUPS
from rig.system import copy_of, dkms_verdict

pytestmark = [pytest.mark.kernels("5.10", "6.1", "6.12", "7.3"), pytest.mark.slow_on("5.10")]

NEEDED = ["PERF_EVENTS", "KPROBES", "DYNAMIC_FTRACE_WITH_REGS", "UNWINDER_ORC"]
UNFIT = [
    *((release, "", "it is older than 5.4, and not RHEL 8's")
      for release in ("4.19.0-27-amd64", "4.18.0-25-generic", "5.3.0-1-amd64")),
    ("5.9.0-5-686", "X86_64", "it is older than 5.10, and not for x86-64"),
    ("6.1.0-1-riscv64", "X86", "it is not for x86 or arm64"),
    *((f"6.1.0-{number}-own", option, f"it lacks CONFIG_{option}")
      for number, option in enumerate(NEEDED)),
]


@pytest.fixture(scope="session")
def installed(kernel):
    with copy_of(kernel.root) as system:
        # depmod would spend most of the test on them.
        shutil.rmtree(system.root / f"lib/modules/{kernel.release}/kernel")
        clone(system.root / "work/clone")
        system.run(f"cd clone; dkms install . -k {kernel.release}")
        yield system


@pytest.fixture
def system(installed):
    with copy_of(installed.root) as system:
        yield system


def test_install_and_remove(system, kernel):
    modinfo = f"modinfo -k {kernel.release} callchain_fix -F"
    assert system.run(f"{modinfo} vermagic").startswith(kernel.release)
    assert system.run(f"{modinfo} version") == f"{version()}\n"
    system.run(f"dkms remove callchain_fix/{version()} --all")
    # DKMS never deletes the source that it has copied.
    assert [path for path in system.traces() if not path.startswith("/usr/src/")] == []


@pytest.mark.slow_on("7.3")
def test_link_to_another_kernels_module_is_replaced(system, kernel):
    """As RHEL's weak-modules leaves it, with the same version."""
    modules = f"/lib/modules/{kernel.release}"
    system.run(f"""
        module=$(modinfo -k {kernel.release} -n callchain_fix)
        mkdir -p /lib/modules/older/extra {modules}/weak-updates
        xzcat -f $module >/lib/modules/older/extra/callchain_fix.ko
        dkms unbuild callchain_fix/{version()} -k {kernel.release}
        ln -s /lib/modules/older/extra/callchain_fix.ko {modules}/weak-updates
        depmod {kernel.release}
        dkms autoinstall --kernelver {kernel.release}""")
    assert "/updates/dkms/" in system.run(f"modinfo -k {kernel.release} -n callchain_fix")
    assert system.run(f"ls {modules}/weak-updates") == ""


@pytest.mark.parametrize("release", ["5.4.0-216-generic", "4.18.0-553.66.1.el8_10.x86_64"])
def test_oldest_kernels_are_built_for(kernel, release):
    assert dkms_verdict(release, kernel.headers) == "builds\n"


def test_modinfo_and_manual_describe_each_parameter(installed, kernel):
    listing = installed.run(f"modinfo -k {kernel.release} --parameters callchain_fix")
    defaults = dict(re.findall(r"^(\w+):\w.* \(default: (on|off)\) \(bool\)$", listing, re.M))
    assert defaults == {name: "on" for name in FIXUPS} | {"dry_run": "off"}
    numbers = dict(re.findall(r"^(\w+):\w.* \(default: (\d+)\) \(uint\)$", listing, re.M))
    assert numbers == {"scan_limit": "1", "table_memory": "64"}
    assert len(listing.splitlines()) == len(defaults) + len(numbers)
    page = (CHECKOUT / "docs/man/callchain_fix.4").read_text()
    assert set(re.findall(r"^\.TP\n\.B (\w+)$", page, re.M)) == {*defaults, *numbers}


def test_unfit_kernel_is_skipped_and_fails_no_upgrade(system, kernel):
    for release, dropped, why in UNFIT:
        headers = f"/lib/modules/{release}/build"
        upgrade = system.run(f"""
            mkdir -p {headers}/include
            grep -v ^CONFIG_{dropped.replace('_REGS', '_....')}= \\
                /lib/modules/{kernel.release}/build/.config >{headers}/.config
            dkms autoinstall --kernelver {release}""")
        sentence = f"callchain_fix skips kernel {release}, because {why}"
        assert sentence in upgrade
        assert "Error" not in upgrade
        with pytest.raises(RigError, match=f"(?s){sentence}.*BUILD_EXCLUSIVE"):
            system.run(f"dkms install callchain_fix/{version()} -k {release}")
    assert len(system.run("dkms status").splitlines()) == 1
