"""The two ways to a user stack that do not lead through perf's own walk."""

import re

import pytest

from rig.module import TRACING, await_tables, insmod, read, switch
from rig.profile import RECORD
from rig.subjects import install, named
from rig.tools import newest_perf_root

# The function that makes the system call has no frame.
TRUE_STACK = ["leaf", "caller", "main"]
EVENT = "events/syscalls/sys_enter_getppid"


def traced_stacks(guest, program="hot-leaf"):
    trace = guest.run(f"""
        cd {TRACING}; : >trace
        trap 'for file in {EVENT}/{{enable,filter}} options/userstacktrace; do
                  echo 0 >$file; done' EXIT
        echo 1 >options/userstacktrace
        echo 'comm == "{program}"' >{EVENT}/filter
        echo 1 >{EVENT}/enable
        {program} 0; cat trace""")
    return [named(guest, program, [int(word, 16) for word in re.findall(r"=> +<(\w+)>", text)])
            for text in trace.split("<user stack trace>")[1:]]


def test_userstacktrace(guest, kernel):
    if not kernel.has("USER_STACKTRACE_SUPPORT"):
        pytest.skip("the kernel lacks CONFIG_USER_STACKTRACE_SUPPORT")
    install(guest, "hot-leaf")
    [stock] = traced_stacks(guest)
    assert stock[:2] == ["leaf", "main"]

    guest.run(insmod())
    traced_stacks(guest)
    await_tables(guest)
    [loaded] = traced_stacks(guest)
    assert loaded[:3] == TRUE_STACK and loaded[-1] == "start"
    assert read(guest, "repaired")["userstacktrace"] == 2

    for setting in ({"dry_run": 1}, {"dry_run": 0, "userstacktrace": 0}):
        switch(guest, **setting)
        assert traced_stacks(guest) == [stock]
    assert read(guest, "repaired")["userstacktrace"] == 3


@pytest.mark.kernels("6.1", "7.3")
@pytest.mark.parametrize("user_caller", [0, 1])
def test_userstacktrace_takes_no_data_for_a_frame(guest, user_caller):
    install(guest, "low-record")
    assert traced_stacks(guest, "low-record") == [["main"]]
    guest.run(insmod(user_caller=user_caller))
    [loaded] = traced_stacks(guest, "low-record")
    assert loaded[0] == "main" and "0x1234" not in loaded


def deferred_stacks(guest):
    """The user stacks, and how many of them the kernel has deferred."""
    text = guest.run(f"""
        {RECORD} --call-graph fp,defer -e syscalls:sys_enter_getppid hot-leaf 0
        perf script -i perf.data -F ip,sym
        perf report -i perf.data --stats""")
    count = re.search(r"CALLCHAIN_DEFERRED events: +(\d+)", text)
    return re.findall(r" (leaf|caller|main)$", text, re.M), int(count[1]) if count else 0


@pytest.mark.kernels("7.3")
@pytest.mark.slow_on("7.3")
def test_deferred_stack(guest):
    guest.reboot(root=newest_perf_root())
    install(guest, "hot-leaf")
    stock = deferred_stacks(guest)
    assert stock == (["leaf", "main"], 1)
    guest.run(insmod())
    assert deferred_stacks(guest) == (TRUE_STACK, 0)
    assert read(guest, "repaired")["deferred_user"] == 1
    for setting in ({"dry_run": 1}, {"dry_run": 0, "deferred_user": 0}):
        switch(guest, **setting)
        assert deferred_stacks(guest) == stock
