"""Debian's own perf and bpftrace, unchanged, before and after insmod."""

import pytest

from rig.cache import run
from rig.module import insmod
from rig.profile import RECORD, KernelSymbols, bpftrace, perf_script_stacks

CALLS = "/tmp/bin/calls"
RETURN_PROBES = "".join(f"uretprobe:{CALLS}:{name} {{ @hits = count(); }}"
                        for name in ("outer", "tail_from", "tail_to"))
TRUE_CALLERS = ["spin", "tail_to", "outer", "main"]

pytestmark = pytest.mark.kernels("5.10", "6.1", "6.12", "7.3", "6.1-arm64", "6.12-arm64")


@pytest.mark.slow_on("5.10", "6.1-arm64")
def test_perf_record_under_uretprobes(guest):
    def spinning_stacks():
        guest.run(f"{RECORD} -g -e cpu-clock:u -F 200 {CALLS}")
        stacks = [stack[:4] for stack in perf_script_stacks(guest) if stack[0] == "spin"]
        # The few samples in spin's prologue have another fault.
        return max(stacks, key=stacks.count)

    with bpftrace(guest, RETURN_PROBES):
        assert spinning_stacks() != TRUE_CALLERS
        guest.run(insmod())
        assert spinning_stacks() == TRUE_CALLERS


@pytest.mark.slow_on("5.10", "6.1-arm64")
def test_running_bpftrace_gets_repaired_stacks(guest, kernel):
    program = RETURN_PROBES + f"""
        uretprobe:{CALLS}:set_name {{ printf("%s", ustack(4)); }}
        tracepoint:task:task_rename /comm == "calls"/ {{ printf("%s", kstack(2)); }}"""
    with bpftrace(guest, program) as stacks:
        guest.run(f"{CALLS}; {insmod()}; {CALLS}")

    # Debian 12's bpftrace names nothing of a process that has ended.
    symbols = KernelSymbols(run(kernel.machine.tool("nm"), "--defined-only",
                                guest.work / "bin/calls"))
    stacks = [[symbols[int(frame, 16)] if frame.startswith("0x") else frame for frame in stack]
              for stack in stacks]
    stock_kernel, stock_user, *_, loaded_kernel, loaded_user = stacks
    assert stock_user != TRUE_CALLERS
    assert loaded_user == TRUE_CALLERS
    # Without static calls, a tracepoint calls its probes from a function of its own.
    iterator = [] if kernel.has("HAVE_STATIC_CALL") else ["__traceiter_task_rename"]
    top, caller, *_ = *iterator, "__set_task_comm", "sys_prctl"
    assert (stock_kernel == [top] * 2) == kernel.gets_wrong("tracepoint")
    assert loaded_kernel[0] == top and caller in loaded_kernel[1]
