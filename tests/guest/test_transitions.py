"""Tasks whose user registers are not their own have no user frames."""

import re

import pytest

from rig.module import insmod
from rig.profile import RECORD, kernel_stacks, perf_script
from rig.subjects import install

pytestmark = pytest.mark.kernels("5.10", "6.1", "7.3", "6.1-i386", "6.12-arm64")

USER_CONTEXT = ": fffffffffffffe00\n"


def frame_counts(guest, options, command, field):
    """For each value of the field, the number of user frames in each of its samples.

    A sample is left out if it has none because its exiting task has given up its memory.
    """
    guest.run(f"{RECORD} -g {options} -- {command}")
    names = perf_script(guest, f"-F {field}").split()
    # perf script leaves out a frame whose address is 0.
    samples = perf_script(guest, "--dump-raw-trace -F ip -G").split("PERF_RECORD_SAMPLE(")[1:]
    counts = {}
    for name, sample, functions in zip(names, samples, kernel_stacks(guest), strict=True):
        words = re.findall(r"^\.{5} +\d+: (\w+)$", sample.partition(USER_CONTEXT)[2], re.M)
        if words or "do_exit" not in functions:
            counts.setdefault(name, []).append(len(words))
    return counts


def test_a_worker_of_io_uring(guest, kernel, record_property):
    def record():
        return [count for name, counts in frame_counts(guest, "-e cpu-clock -F 200",
                                                       "ring-worker", "comm").items()
                if name.startswith("iou-sqp") for count in counts]

    install(guest, "ring-worker")
    stock = record()
    guest.run(insmod())
    loaded = record()
    record_property("figures", f"most frames: {max(stock)} stock, {max(loaded)} loaded")
    # Later kernels leave such a task out themselves.
    assert all(stock) or kernel.name not in ("5.10", "6.1", "6.1-i386")
    assert len(loaded) > 20 and not any(loaded)


@pytest.mark.parametrize("randomised", [True, False], ids=["aslr", "same-addresses"])
def test_execve(guest, randomised):
    """The task is renamed between the change of memory and that of registers."""
    def record():
        events = "-e raw_syscalls:sys_enter,task:task_rename,sched:sched_process_exec"
        counts = frame_counts(guest, events, f"{'' if randomised else 'setarch -R'} env env true",
                              "event")
        return (counts["task:task_rename:"], counts["sched:sched_process_exec:"],
                counts["raw_syscalls:sys_enter:"])

    during, _, _ = record()
    assert len(during) >= 2 and all(during)
    guest.run(insmod())
    during, after, calls = record()
    assert len(during) >= 2 and not any(during)
    assert set(after) == {1} and all(calls)
