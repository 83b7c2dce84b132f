"""The module's stack against the kernel's at the same stop: no true frame may be missing."""

from itertools import takewhile

import pytest

from rig.java import install_classes, java
from rig.module import insmod_unlimited
from rig.subjects import install, is_subsequence, labelled, shown

STOPS = 150
# Every workload stands on at least this many frame records.
DEEP = 6
JVM = f"{java()} -XX:+PreserveFramePointer -XX:+UseSerialGC -cp /work/classes"
WORKLOADS = {
    **{mode: (f"unreadable {mode}", ("6.1", "7.3"))
       for mode in ("forked", "dropped", "execute-only")},
    **{f"go-{mode}": (f"crossings {mode}", ("6.12",))
       for mode in ("cgo", "systemstack", "time.Now", "callback")},
    "jvm-interpreted": (f"{JVM} -Xint Calls", ("6.1",)),
    "jvm-compiled": (f"{JVM} -Xbatch -XX:-TieredCompilation -XX:-Inline -XX:CompileThreshold=500 "
                     "-XX:CompileCommand=quiet -XX:CompileCommand=compileonly,Calls::* Calls",
                     ("6.1",)),
}
SETTINGS = [{"unwind_tables": on, "frameless": on, "scan_limit": limit}
            for on in (0, 1) for limit in (100, 1)]


def stops(guest, command):
    """For each stop: the sampled stack, the kernel's, and the kernel's without its garbage."""
    printed = labelled(guest.run(f"stop-oracle {STOPS} {command}"))
    code = [range(*ends) for ends in printed["code"]]

    def is_code(address):
        return any(address in span for span in code)

    return [(seen, kernel, without_loop(list(takewhile(is_code, kernel))))
            for seen, kernel in zip(printed["seen"], printed["kernel"], strict=True)]


def without_loop(stack):
    """No workload is as deep as the limit, so a stack that reaches it repeats its records."""
    return list(dict.fromkeys(stack)) if len(stack) == 127 else stack


def prepare(guest, command):
    install(guest, "stop-oracle")
    if command.startswith(JVM):
        install_classes(guest)
    else:
        install(guest, command.split()[0])


@pytest.mark.kernels("6.1", "7.3")
def test_the_oracle_repeats_the_stock_walk(guest):
    prepare(guest, "unreadable forked")
    samples = stops(guest, "unreadable forked")
    assert len(samples) == STOPS
    assert [shown(seen) for seen, _, _ in samples] == [shown(kernel) for _, kernel, _ in samples]


@pytest.mark.parametrize("setting", SETTINGS,
                         ids="tables={unwind_tables},scan_limit={scan_limit}".format_map)
@pytest.mark.parametrize("command", [
    pytest.param(command, id=name, marks=pytest.mark.kernels(*kernels))
    for name, (command, kernels) in WORKLOADS.items()])
def test_no_true_frame_is_missing(guest, command, setting, record_property):
    prepare(guest, command)
    guest.run(insmod_unlimited(**setting))
    samples = stops(guest, command)
    deep = sum(len(true) > DEEP for _, _, true in samples)
    worse = [f"seen   {shown(seen)}\nkernel {shown(true)}"
             for seen, _, true in samples if not is_subsequence(true, seen)]
    record_property("figures", f"worse: {len(worse)} of {len(samples)}, of which {deep} are deep")
    assert not worse, "\n".join(worse[:3])
    assert deep >= STOPS / 2
