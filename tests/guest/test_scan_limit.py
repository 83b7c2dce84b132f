"""scan_limit: who is denied a slow path, what they get instead, and that it is counted."""

import json

import pytest

from rig.brought import NAME as BROUGHT
from rig.cost import Row, measure
from rig.module import (CLI, PARAMETERS, SYSFS, TRACING, cases_of, check, insmod, insmod_scanning,
                        no_walk_differs, read, switch, total, verdict)
from rig.profile import RECORD, kernel_stacks

# The kernel gives 10 frames of this stack, and a scan of libc finds one more.
STACK = "perf user calls 10"
# Each of its samples spends the budget of a whole stack.
# A loop of bash outlives a SIGINT that comes just as its command succeeds, but not a SIGTERM.
DRAIN = """trap 'kill 0' INT
    for cpu in 0 1; do while taskset -c $cpu cost perf user tangle 1; do :; done & done; wait"""


def depth(guest):
    [(_, frames)] = measure(guest, [Row("", STACK)])
    return len(frames)


@pytest.mark.kernels("7.3")
def test_only_a_percentage_is_taken(guest):
    assert "Invalid" in guest.attempt(insmod(scan_limit=101)).stderr
    assert "scan_limit must be a whole percentage" in guest.log
    guest.run(insmod())
    for value in "101", "-1", "0.5", "half":
        assert "Invalid argument" in guest.attempt(f"echo {value} >{PARAMETERS}/scan_limit").stderr
    assert guest.run(f"cat {PARAMETERS}/scan_limit") == "1\n"


@pytest.mark.kernels("5.10", "7.3")
def test_denied_walk_follows_frame_pointers_and_is_counted(guest):
    guest.run(insmod_scanning(scan_limit=0))
    assert depth(guest) == 10
    assert total(guest, "limited") == read(guest, "gave_up")["user_caller"] > 50
    report = json.loads(guest.run("callchain-fix status --json"))
    assert (report["scan_limit"], report["limited"]) == (0, total(guest, "limited"))

    switch(guest, scan_limit=100)
    assert depth(guest) == 11
    assert total(guest, "limited") == report["limited"]


@pytest.mark.kernels("5.10", "7.3", "6.1-i386", "6.1-arm64")
def test_check_does_not_depend_on_the_allowance(guest):
    guest.run(insmod(scan_limit=0))
    assert verdict(guest, "frameless") == "right"
    assert total(guest, "limited") == 0
    assert guest.run(f"cat {SYSFS}/exempt") == "0\n"


@pytest.mark.kernels("7.3")
def test_only_root_exempts_and_only_its_own_group(guest):
    guest.run(insmod_scanning(scan_limit=0))
    refused = guest.attempt(f"setpriv --reuid 65534 sh -c 'echo 1 >{SYSFS}/exempt'")
    assert "Permission denied" in refused.stderr
    exempt = guest.run(f"setsid --wait sh -c 'echo 1 >{SYSFS}/exempt; cost {STACK}'")
    assert (len(exempt.split()) - 1, depth(guest)) == (11, 10)


@pytest.mark.slow_on("5.10", "7.3", "6.1-i386", "6.1-arm64", "legacy")
def test_without_an_allowance_no_right_stack_is_spoiled(guest, kernel):
    cases = [case for case in filter(kernel.machine.has_case, cases_of(CLI))
             if not (kernel.gets_wrong(case) or kernel.lacks(case) or case == "ftrace_redirect")]
    if kernel.name == BROUGHT:
        cases = [name for name, case in check(guest, *cases).items() if case["result"] == "right"]
    # check then exempts itself in vain.
    guest.run(f"{insmod(scan_limit=0)}; busybox mount --bind /dev/null {SYSFS}/exempt")
    try:
        found = check(guest, *cases)
    finally:
        guest.run(f"busybox umount {SYSFS}/exempt")
    assert len(found) == len(cases) > 0
    assert {name: case for name, case in found.items() if case["result"] != "right"} == {}


@pytest.mark.kernels("5.10")
@pytest.mark.slow_on("5.10")
def test_user_code_cannot_drain_the_allowance_of_kernel_stacks(guest):
    """Here the module searches the kernel's table for each of 40 pending kretprobes."""
    def callers():
        guest.run(f"{RECORD} -g --kernel-callchains -e probe:deepest -- "
                  "sh -c 'echo 40 >/sys/module/recursion/parameters/depth'")
        [stack] = kernel_stacks(guest)
        return stack.count("recurse")

    guest.run(f"""
        insmod bin/recursion.ko; {insmod(scan_limit=0)}
        printf 'r64:probe/deep recurse\\np:probe/deepest innermost\\n' >{TRACING}/kprobe_events
        echo 1 >{TRACING}/events/probe/deep/enable""")
    try:
        assert callers() < 40 and total(guest, "limited") == 1
        switch(guest, scan_limit=1)
        with guest.background(DRAIN, until=f"(($(<{SYSFS}/limited) > 500))"):
            assert callers() == 40
    finally:
        guest.run(f"echo 0 >{TRACING}/events/probe/deep/enable; echo >{TRACING}/kprobe_events")


@pytest.mark.kernels("7.3")
@pytest.mark.parametrize("frameless", [0, 1])
def test_walks_of_a_dry_run_share_one_decision(guest, frameless):
    """Tables arrive in mid-run, and under dry_run draw on the allowance too."""
    guest.run(f"""
        {insmod(dry_run=1, frameless=frameless, unwind_tables=frameless)}
        {RECORD} -g -e page-faults/period=1/ python3 -B -c 'import collections, re'""")
    assert no_walk_differs(guest)
    assert total(guest, "limited") > 100 and sum(read(guest, "repaired").values()) > 0
