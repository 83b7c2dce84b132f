"""What an unprivileged user can see and change."""

import json

import pytest

from rig.module import PARAMETERS, insmod, read

PARANOID = "/proc/sys/kernel/perf_event_paranoid"
# A list of kernel addresses, or the text of a kernel that names no data.
PRY = "pry $(grep -wE 'modules|_stext' /proc/kallsyms | tail -1 | cut -d' ' -f1)"
NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"


@pytest.mark.kernels("amd64", "arm64")
def test_unprivileged_profiler_gets_only_its_own_memory(guest):
    guest.run(f"{insmod()}; echo 2 >{PARANOID}")
    assert "Permission denied" in guest.attempt(f"{PRY} nobody kernel").stderr

    seen = json.loads(guest.run(f"{PRY} nobody user"))
    assert (seen["kernel_words"], seen["secrets"]) == (0, 0)
    assert all(seen[source] for source in ("timer", "breakpoint", "sys_enter", "sys_exit")), seen
    assert read(guest, "repaired")["uretprobe"] > 0

    assert json.loads(guest.run(f"{PRY} root kernel"))["kernel_words"] > 0


@pytest.mark.kernels("5.10", "7.3")
def test_only_root_changes_a_parameter(guest):
    guest.run(insmod())
    before = guest.run(f"{NOBODY} grep . {PARAMETERS}/*")
    outcome = guest.attempt(f"""{NOBODY} bash -c 'for name in {PARAMETERS}/*; do
        [[ $(<$name) = Y ]] && new=0 || new=1; echo $new >$name; done'""")
    assert outcome.stderr.count("Permission denied") == len(before.splitlines())
    assert guest.run(f"grep . {PARAMETERS}/*") == before
