"""A coroutine's stack ends at its own root. Inside a switch it is right or short."""

import shutil
from collections import Counter

import pytest

from rig.module import insmod, insmod_unlimited
from rig.runtimes import FAST, SLOW, coroutines, running, sample, share, show_files
from rig.subjects import named

ROOTS = {"glibc": "start_context", "boost": "make_fcontext"}
SWITCHES = {"swapcontext", "setcontext", "jump_fcontext", "start_context", "make_fcontext"}
# By the source. The stacks of the scheduler are judged down to main.
CALLERS = {"add": {"work"}, "work": {"begin", "schedule"}, "begin": {"enter"},
           "give_way": {"begin"}, "resume": {"schedule"}, "schedule": {"main"},
           "enter": set(ROOTS.values()), "swapcontext": {"give_way", "resume"},
           "jump_fcontext": {"give_way", "resume", "enter"},
           "setcontext": {"start_context", "resume"}}
each_build = pytest.mark.parametrize("frame_pointers", [False, True], ids=["bare", "fp"])
each_library = pytest.mark.parametrize("library", ROOTS)


def verdict(names):
    names = [name.replace("startcontext", "start_context") for name in names]
    names = names[:names.index("main") + 1] if "main" in names else names
    if any(caller not in CALLERS.get(callee, ()) for callee, caller in zip(names, names[1:])):
        return "wrong"
    if names[-1] in ("main", *ROOTS.values()):
        return "whole"
    return "short in a switch" if names[0] in SWITCHES else "short"


def judge(guest, program, stacks):
    verdicts, faults = Counter(), []
    for stack in stacks:
        names = named(guest, program, stack)
        # On arm64 glibc's switch loses x30, so there the stack stays the kernel's.
        if guest.kernel.architecture == "arm64" and names[0] in ("swapcontext", "setcontext"):
            continue
        verdicts[kind := verdict(names)] += 1
        if kind in ("wrong", "short"):
            faults.append(f"{kind} at {stack[0]:x}: {' '.join(names[:7])}")
    return verdicts, "\n".join(faults[:20])


def install(guest, library, frame_pointers):
    program = coroutines(guest.kernel.machine, library, frame_pointers)
    shutil.copy(program, guest.work / "coroutines")
    guest.run("cp /work/coroutines /tmp/bin")
    return program


@pytest.mark.kernels("7.3", "6.12-arm64")
@each_library
@each_build
def test_every_instruction(guest, library, frame_pointers, record_property):
    def step():
        lines = guest.attempt("SHOW_STACKS=1 step-oracle /tmp/bin/coroutines").stderr.splitlines()
        # The first sample asks for the tables.
        return judge(guest, program, [[int(word, 16) for word in line.split()[1:]]
                                      for line in lines if line.lstrip().startswith("stack")][1:])

    program = install(guest, library, frame_pointers)
    stock, _ = step()
    guest.run(insmod_unlimited())
    loaded, faults = step()
    record_property("figures", f"stock: {dict(stock)}, loaded: {dict(loaded)}")
    assert stock["wrong"] > 0
    assert loaded["whole"] > 300 and not faults, faults


@pytest.mark.kernels("6.1")
@each_library
def test_timer_samples(guest, library, record_property):
    guest.reboot(counting=True)
    program = install(guest, library, frame_pointers=False)
    figures = []
    with running(guest, "coroutines 1000000000") as pid:
        guest.run(insmod())
        show_files(guest, pid)
        for hertz, count in (SLOW, 200), (FAST, 2000):
            stacks = [[offset + 0x400000 for _, offset in stack]
                      for stack in sample(guest, pid, hertz, count)]
            verdicts, faults = judge(guest, program, stacks)
            figures.append(f"{hertz} Hz: {share(verdicts['whole'], len(stacks))} whole")
            assert not faults, faults
            assert verdicts["whole"] >= (0.93 if hertz == SLOW else 0.97) * len(stacks)
    record_property("figures", ", ".join(figures))
