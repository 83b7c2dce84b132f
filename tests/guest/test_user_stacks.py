"""User stacks of real programs: at every instruction, and through Debian's tools."""

import json
import re
import shutil

import pytest

from rig import redis
from rig.cache import CHECKOUT, run
from rig.module import cross_make, insmod_scanning, switch
from rig.profile import RECORD, bpftrace, perf_script, perf_script_stacks

STOCK = "5.10", "6.1", "6.12", "7.3"
# The walk is the same on every kernel, so they share the slow work.
WORKLOADS = {
    "5.10": ["shapes-O2"],
    "6.1": ["shapes-O0", "ranks-O0", "words32-O2", "words-clang-O2"],
    "6.12": ["words-O0", "words-O2", "ranks-O2"],
    "fp": ["words32-O0", "words-clang-O0", "paths-O0", "paths-O2"],
    "6.1-i386": ["words-O2"],
    "5.10-arm64": ["words-O0", "ranks-O2"],
    "6.1-arm64": ["words-O2"],
    "6.12-arm64": ["shapes-O2", "words-clang-O0"],
    "7.3-arm64": ["shapes-O0", "words-clang-O2"],
}
# Just under the shares of exact steps in libraries that docs/figures.md gives.
IN_LIBRARIES = {"amd64": {"words": 0.96, "words32": 0.9, "shapes": 0.935, "paths": 0.88},
                "i386": {"words": 0.9}, "arm64": {"words": 0.999, "shapes": 0.998}}
WITH_LAZY_BINDING = {"i386": 0.7, "arm64": 0.75}
UNRANDOMISED_BASE = 0x555555554000
WAITER_CALLERS = ["wait_a_little", "outer", "main"]
BUILT = CHECKOUT / "build/workloads"


@pytest.fixture(autouse=True)
def workloads(guest, kernel):
    """They are large, so only the guests that run them get them."""
    built = BUILT
    if kernel.machine.triplet:
        built = cross_make(kernel.machine, *(f"{{}}/workloads/{name}"
                                             for name in WORKLOADS[kernel.name])) / "workloads"
    shutil.copytree(built, guest.work / "workloads", dirs_exist_ok=True)
    guest.run("cp --update /work/workloads/* /tmp/bin")


def step(guest, workload, lazy=False):
    # Lazy binding takes ten times the steps of the rest, so only one program has it.
    lazy |= (guest.kernel.architecture, workload) == ("amd64", "words-O2")
    binding = "" if lazy else "LD_BIND_NOW=1"
    outcome = guest.attempt(f"{binding} step-oracle /tmp/bin/{workload}")
    assert outcome.status == 0, outcome.stderr
    return json.loads(outcome.stdout) | {"harm": outcome.stderr[:2000]}


def summary(totals):
    return ", ".join(f"{place} {totals[place][0]} of {totals[place][1]}"
                     for place in ("own", "library"))


@pytest.mark.parametrize("workload", [
    pytest.param(name, marks=pytest.mark.kernels(kernel))
    for kernel, names in WORKLOADS.items() for name in names])
def test_every_instruction(guest, kernel, workload, record_property):
    guest.run(insmod_scanning())
    loaded = step(guest, workload)
    record_property("figures", f"exact: {summary(loaded)}; by frame pointers alone: "
                               f"{summary(loaded['stock'])}; called back: {loaded['called_back']}")
    # Rust's library has no frame pointers and calls the program from the middle of the stack.
    if workload.startswith("paths"):
        exact, steps = (own - back for own, back in zip(loaded["own"], loaded["called_back"]))
    else:
        exact, steps = loaded["own"]

    assert (loaded["false"], loaded["spoiled"]) == (0, 0), loaded["harm"]
    program = workload.split("-")[0]
    assert exact >= (0.99 if program == "ranks" else 0.998) * steps > 1000
    assert loaded["stock"]["own"][0] < 0.99 * loaded["own"][1]
    if program != "ranks":
        exact, steps = loaded["library"]
        assert exact >= IN_LIBRARIES[kernel.architecture][program] * steps > 1000


@pytest.mark.kernels("6.1-i386", "6.1-arm64")
@pytest.mark.slow_on("6.1-i386", "6.1-arm64")
def test_lazy_binding_adds_no_false_frame(guest, kernel, record_property):
    """Here the resolver's caller is not found."""
    guest.run(insmod_scanning())
    loaded = step(guest, "words-O2", lazy=True)
    record_property("figures", f"exact: {summary(loaded)}")
    assert (loaded["false"], loaded["spoiled"]) == (0, 0), loaded["harm"]
    assert loaded["library"][0] >= WITH_LAZY_BINDING[kernel.architecture] * loaded["library"][1]


@pytest.mark.slow_on("5.10", "7.3")
@pytest.mark.parametrize("workload", [
    pytest.param(name, marks=pytest.mark.kernels(kernel)) for kernel, name in (
        ("5.10", "words-O2"), ("6.1", "shapes-O0"), ("6.12", "words32-O2"), ("7.3", "words-O2"))])
def test_fast_unwind_changes_no_frame(guest, workload, record_property):
    def stacks(fast):
        switch(guest, fast_unwind=fast)
        guest.run(f"SHOW_STACKS=1 step-oracle /tmp/bin/{workload} 2>stacks; cp stacks /work")
        return (guest.work / "stacks").read_text().splitlines()

    guest.run(insmod_scanning())
    careful, fast = stacks(0), stacks(1)
    record_property("figures", f"{len(fast)} stacks")
    assert len(fast) > 25_000
    assert [pair for pair in zip(careful, fast, strict=True) if pair[0] != pair[1]][:3] == []


@pytest.mark.kernels("5.10")
def test_the_oracle_repeats_the_stock_walk(guest):
    totals = step(guest, "shapes-O2")
    assert {place: totals[place] for place in ("own", "library")} == totals["stock"]
    assert totals["own"][0] < 0.99 * totals["own"][1]


def waiter_function(frame):
    """bpftrace names the frames of a position-independent program only while it lives."""
    if not frame.startswith("0x"):
        return frame
    return run("addr2line", "--functions", "--exe", BUILT / "waiter",
               hex(int(frame, 16) - UNRANDOMISED_BASE)).split()[0]


@pytest.mark.kernels(*STOCK)
@pytest.mark.slow_on("7.3")
def test_uprobe_in_libc_names_the_direct_caller(guest):
    with bpftrace(guest, """uprobe:/usr/lib/x86_64-linux-gnu/libc.so.6:nanosleep
                            /comm == "waiter"/ { printf("%s", ustack(4)); }""") as stacks:
        guest.run(f"setarch -R waiter; {insmod_scanning()}; setarch -R waiter")
    stock, loaded = ([waiter_function(frame) for frame in stack[1:]] for stack in stacks)
    assert stock[:2] == WAITER_CALLERS[1:]
    assert loaded == WAITER_CALLERS


@pytest.mark.kernels("7.3")
def test_32_bit_system_calls_reach_main(guest):
    guest.run(f"{insmod_scanning()}; {RECORD} -g -e context-switches/period=1/ waiter32")
    stacks = perf_script_stacks(guest)
    waits = [stack for stack in stacks
             if "syscall" in stack or any("nanosleep" in name for name in stack)]
    assert any("syscall" in stack for stack in waits) and len(waits) >= 2, stacks
    for stack in waits:
        assert stack[stack.index("main") - 2:][:3] == WAITER_CALLERS, stack


@pytest.mark.kernels("5.10", "7.3")
@pytest.mark.slow_on("5.10", "7.3")
def test_dwarf_unwinds_past_uretprobes(guest):
    def stacks():
        guest.run(f"{RECORD} --call-graph dwarf,1024 -e cpu-clock:u -F 100 calls")
        return [stack[:4] for stack in perf_script_stacks(guest) if stack[0] == "spin"]

    whole = ["spin", "tail_to", "outer", "main"]
    with bpftrace(guest, "uretprobe:/tmp/bin/calls:tail_to { @hits = count(); }"):
        assert whole not in stacks()
        guest.run(insmod_scanning())
        loaded = stacks()
    assert loaded and all(stack == whole for stack in loaded), loaded


@pytest.mark.kernels("7.3")
def test_redis_system_calls_have_their_caller(guest, record_property):
    def with_caller():
        """The samples in libc whose first frame in redis follows a call of libc, and all."""
        guest.run(f"{RECORD} -g -e raw_syscalls:sys_enter --user-callchains "
                  "-p $(busybox pidof redis-server) -- redis-benchmark -q -t set,get -c 4 -n 500")
        stacks = [re.findall(r"(\w+) \((\S+)\)", block)
                  for block in perf_script(guest, "-F ip,dso").split("\n\n")]
        callers = [next((int(ip, 16) - base for ip, file in stack if file == redis.SERVER), None)
                   for stack in stacks if stack and "libc" in stack[0][1]]
        return sum(caller in after_libc for caller in callers), len(callers)

    after_libc = redis.returns_from_libraries()
    with redis.serving(guest):
        maps = guest.run("cat /proc/$(busybox pidof redis-server)/maps")
        base = int(maps.split("-")[0], 16)
        stock = with_caller()
        guest.run(insmod_scanning())
        loaded = with_caller()
    record_property("figures", "stock: {} of {}, loaded: {} of {}".format(*stock, *loaded))
    assert loaded[0] >= 0.999 * loaded[1] > 1000
    assert stock[0] < 0.99 * stock[1]
