"""A real server, profiled while a second tracer is on vfs_write."""

import re

import pytest

from rig import redis
from rig.module import TRACING, insmod_unlimited
from rig.profile import RECORD, STACK_BOTTOM, kernel_stacks

TRAMPOLINE = re.compile(r"\w*(kretprobe|rethook|bpf|ftrace)_trampoline|return_to_handler")
THUNK = re.compile(r"__x86_(indirect|return)_|__SCT__")
FUNCLATENCY = {"kretprobe": "funclatency-libbpf -k vfs_write",
               "fexit": "funclatency-libbpf vfs_write"}
SAMPLES = 5000


def profile(guest):
    stacks = []
    while len(stacks) < SAMPLES:
        guest.run(f"{RECORD} -a -g -e cpu-clock:k -c 1000000 -m 1024 -- sleep 4")
        stacks += [stack for stack in kernel_stacks(guest) if stack]
    return stacks


def faults(stacks):
    return {
        "end at a trampoline": [stack for stack in stacks if TRAMPOLINE.match(stack[-1])],
        "end in a thunk": [stack for stack in stacks if THUNK.match(stack[-1])],
        "repeat vfs_write": [stack for stack in stacks if stack.count("vfs_write") > 1],
        "are cut": [stack for stack in stacks if not STACK_BOTTOM.match(stack[-1])],
    }


def summary(stacks):
    return f"of {len(stacks)} samples, " + ", ".join(
        f"{len(found)} {fault}" for fault, found in faults(stacks).items())


def compare_profiles(guest, tracer, record_property):
    """Requires whole stacks with the module, and returns the stock ones."""
    with redis.serving(guest), tracer, guest.background(redis.LOAD):
        stock = profile(guest)
        guest.run(insmod_unlimited())
        loaded = profile(guest)
    record_property("figures", f"stock: {summary(stock)}\nloaded: {summary(loaded)}")

    found = faults(loaded)
    assert not [stack for stack in found["are cut"] if stack[0] == "rethook_hook"]
    assert any("vfs_write" in stack for stack in loaded)
    assert any(THUNK.match(stack[0]) for stack in loaded)
    assert found["end at a trampoline"] == found["repeat vfs_write"] == [], str(found)
    assert len(found["are cut"]) <= len(loaded) / 1000, str(found["are cut"])
    return stock


@pytest.mark.kernels("5.10", "7.3")
@pytest.mark.parametrize("mode", FUNCLATENCY)
@pytest.mark.slow_on("5.10", "7.3")
def test_profile_under_funclatency(guest, kernel, mode, record_property):
    tracer = guest.background(f"stdbuf -oL {FUNCLATENCY[mode]}", until="grep Tracing $output")
    stock = compare_profiles(guest, tracer, record_property)
    assert faults(stock)["end in a thunk"]
    if kernel.gets_wrong(f"{mode}_pending"):
        assert any(TRAMPOLINE.match(frame) for stack in stock for frame in stack[1:])


@pytest.mark.kernels("fp")
def test_profile_with_frame_pointers(guest, record_property):
    """This kernel has too little for funclatency, so perf holds the kretprobe."""
    guest.run(f"echo 'r:write vfs_write' >{TRACING}/kprobe_events")
    tracer = guest.background("perf stat -a -e kprobes:write",
                              until=f"grep vfs_write {TRACING}/enabled_functions")
    compare_profiles(guest, tracer, record_property)
    guest.run(f"echo >{TRACING}/kprobe_events")
