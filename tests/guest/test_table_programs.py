"""unwind_tables in programs without frame pointers: at every instruction, and in Debian's own."""

import json
import shutil
from collections import Counter, defaultdict
from contextlib import nullcontext
from pathlib import Path

import pytest

from rig import postgres
from rig.brought import NAME as BROUGHT
from rig.cache import CHECKOUT
from rig.debian_programs import PREPARE, PREPARE_TIMED, ROWS, TIMED, Program
from rig.module import await_tables, cross_make, insmod, insmod_unlimited
from rig.profile import RECORD, bpftrace
from rig.tables import LIBRARIES_32, counters
from rig.thread_starts import is_whole, user_stacks

# The walk is the same on every kernel, so they share the slow work.
STEPPED = {
    "5.10": ["words32", "paths"],
    "6.1": ["words-clang", "throws32"],
    "6.12": ["words", "shapes"],
    "7.3": ["throws"],
    "6.1-i386": ["words"],
    "6.1-arm64": ["words-clang"],
    "5.10-arm64": ["words"],
    "6.12-arm64": ["throws"],
    "7.3-arm64": ["shapes"],
}
# Lazy binding takes ten times the steps of the rest.
LAZY = {("5.10", "words32"), ("6.1", "words-clang"), ("6.12", "words")}
LIBRARIES = {
    "words32": LIBRARIES_32,
    "throws32": [*LIBRARIES_32, *(Path("/usr/lib32", name) for name in (
        "libstdc++.so.6", "libgcc_s.so.1", "libm.so.6"))],
    "paths": list(CHECKOUT.glob("build/workloads/libstd-*")),
}
SAMPLED = {
    "5.10": ["nginx", "sqlite3"],
    "6.1": ["postgres", "git", "cc1"],
    "6.12": ["redis", "openssl"],
    "7.3": ["python3", "shell"],
    "6.1-i386": ["sqlite3"],
    "6.12-arm64": ["sqlite3"],
    BROUGHT: ["sqlite3"],
}
PGBENCH = Program(f"-p $(head -1 postgres/postmaster.pid) -- {postgres.PGBENCH} -t 1000")
PYTHON_CALLS = """
import os, time
def inner(): os.getppid()
def middle(): sorted([1], key=lambda _: inner())
def outer(): middle()
while True: outer(); print(os.getpid(), flush=True); time.sleep(0.3)
"""
PYTHON_STACK = ["inner", "middle.<locals>.<lambda>", "middle", "outer", "<module>"]

pytestmark = pytest.mark.slow_on("5.10")


def each_on_its_kernel(table):
    kernels = defaultdict(list)
    for kernel, names in table.items():
        for name in names:
            kernels[name].append(kernel)
    return [pytest.param(name, marks=pytest.mark.kernels(*kernels[name])) for name in kernels]


def step(guest, workload, lazy):
    """The scan serves only the top frames, where there is no CFI: in arm64's PLT, for one."""
    build, machine = CHECKOUT / "build", guest.kernel.machine
    if machine.triplet:
        build = cross_make(machine, f"{{}}/bare/{workload}")
    (guest.work / workload).mkdir(exist_ok=True)
    for path in [build / "bare" / workload, *LIBRARIES.get(workload, [])]:
        shutil.copy(path, guest.work / workload)
    binding = "" if lazy else "LD_BIND_NOW=1"
    outcome = guest.attempt(f"""
        cp /work/{workload}/* /tmp/bin; {insmod_unlimited(frameless=0)}
        {binding} SHOW_MISSES=1 LD_LIBRARY_PATH=/tmp/bin step-oracle /tmp/bin/{workload}""")
    assert outcome.status == 0, outcome.stderr[-2000:]
    print(outcome.stderr[:3000])
    totals = json.loads(outcome.stdout)
    exact, steps = map(sum, zip(totals["own"], totals["library"]))
    return exact, steps, totals | {"inexact": outcome.stderr.splitlines()}


@pytest.mark.parametrize("workload", each_on_its_kernel(STEPPED))
def test_every_instruction(guest, kernel, workload, record_property):
    exact, steps, totals = step(guest, workload, (kernel.name, workload) in LAZY)
    stock = sum(count for count, _ in totals["stock"].values())
    landing, false_in_landing = totals["landing"]
    record_property("figures", f"exact: {exact} of {steps}, false: {totals['false']}; while a "
                               f"throw lands: {landing} and {false_in_landing}; stock: {stock}")

    # Between overwriting its return address and jumping, the process itself has lost its stack.
    assert landing <= (0.05 * steps if workload.startswith("throws") else 0)
    assert (totals["false"] - false_in_landing, totals["spoiled"]) == (0, 0)
    assert exact >= 0.999 * (steps - landing) > 5000
    assert stock < 0.5 * steps
    assert totals["called_back"][0] > 50 or workload != "paths"


@pytest.mark.kernels("6.1-arm64")
@pytest.mark.slow_on("6.1-arm64")
def test_lazy_binding_on_arm64(guest, record_property):
    """glibc's CFI omits what the PLT has pushed. That shows in all its rows but the first."""
    exact, steps, totals = step(guest, "words", lazy=True)
    record_property("figures", f"exact: {exact} of {steps}, false: {totals['false']}")
    assert exact >= 0.999 * steps > 20000
    assert len({line.split()[2] for line in totals["inexact"]}) <= 1


@pytest.mark.parametrize("name", each_on_its_kernel(SAMPLED))
def test_samples_reach_the_start(guest, name, record_property):
    def record():
        program = PGBENCH if name == "postgres" else TIMED[name]
        guest.run(f"exec >/dev/null; {program.under(f'{RECORD} -g -F 500')}")

    def share(label, least):
        """On a fast host, one run gives too few samples."""
        stacks = []
        while len(stacks) < least:
            record()
            stacks += (more := user_stacks(guest))
            assert more
        cut = [stack for stack in stacks if not is_whole(stack, guest)]
        figures.append(f"{label}: {len(stacks) - len(cut)} of {len(stacks)} whole")
        return 1 - len(cut) / len(stacks), cut

    figures = []
    guest.run(ROWS if name == "sqlite3" else f"{PREPARE_TIMED}\n{PREPARE}")
    with postgres.serving(guest) if name == "postgres" else nullcontext():
        stock, _ = share("stock", 100)
        guest.run(insmod())
        record()
        await_tables(guest)
        loaded, cut = share("loaded", 500)
    record_property("figures", ", ".join(figures))
    print(counters(guest), "\nwhere stacks end:")
    for (file, offset), count in Counter(stack[-1] for stack in cut).most_common(20):
        print(f"{count} {file}+{offset:#x}")
    # On arm64 most functions have a frame record.
    assert stock < 0.5 or guest.kernel.architecture == "arm64"
    assert loaded >= (0.95 if name == "openssl" else 0.99)


def python_functions(stack):
    return [frame.split(":")[2] for frame in stack if frame.startswith("py::")]


@pytest.mark.kernels("6.12")
def test_perf_and_bpftrace_name_python_functions(guest):
    def by_perf():
        text = guest.run(f"""
            {RECORD} -g --user-callchains -e syscalls:sys_enter_getppid -p {pid} sleep 1
            perf script -i perf.data --no-inline -F ip,sym""")
        return [python_functions(block.split()) for block in text.split("\n\n") if block.strip()]

    (guest.work / "calls.py").write_text(PYTHON_CALLS)
    with guest.background("python3 -B -X perf /work/calls.py", until="test -s $output") as output:
        pid = guest.run(f"head -1 {output}").strip()
        with bpftrace(guest, f"""tracepoint:syscalls:sys_enter_getppid /pid == {pid}/ {{
                                     printf("%s", ustack); }}""") as stacks:
            stock = by_perf()
            guest.run(f"{insmod()}; sleep 1")
            await_tables(guest)
            loaded = by_perf()
    assert stock and PYTHON_STACK not in [*stock, python_functions(stacks[0])]
    assert loaded and loaded == [PYTHON_STACK] * len(loaded)
    assert python_functions(stacks[-1]) == PYTHON_STACK
