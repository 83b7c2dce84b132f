"""Runtimes in which native and generated frames alternate, down to the thread's start."""

import shutil
from collections import Counter

import pytest

from rig.cache import CHECKOUT
from rig.java import PerfMap
from rig.module import insmod
from rig.real_programs import ENDLESS
from rig.runtimes import FAST, SLOW, compiled, running, sample, share, show_files
from rig.thread_starts import is_whole

ERLANG_ROOT = "$init:do_boot/3"
# Each with the least shares of whole stacks, at the two rates. The first is of few samples.
PROGRAMS = {
    "node": (f"node bin/orders.js {ENDLESS}", 0.97, 0.98),
    "luajit": (f"luajit bin/orders.lua {ENDLESS}", 0.98, 0.99),
    "ocaml": (f"bin/orders-ocaml {ENDLESS}", 0.97, 0.99),
    "erlang": (f"erl +JPperf true +S 1 -noshell -pa bin -run orders main {ENDLESS}", 0.95, 0.98),
}


@pytest.mark.kernels("6.1")
@pytest.mark.parametrize("name", PROGRAMS)
def test_samples_reach_the_start(guest, name, record_property):
    def whole(label, hertz, count):
        stacks = sample(guest, pid, hertz, count)
        cut = [stack for stack in stacks if not is_whole(stack, guest)]
        if name == "erlang":
            # A process of Erlang has a stack of its own.
            names = PerfMap(guest.run(f"cat /tmp/perf-{pid}.map")).names
            cut = [stack for stack in cut if ERLANG_ROOT not in names(stack)[-2:]]
            print(*Counter(tuple(names(stack)[-4:]) for stack in cut).most_common(8), sep="\n")
        figures.append(f"{label}: {share(len(stacks) - len(cut), len(stacks))}")
        for stack, times in Counter(tuple(stack[-3:]) for stack in cut).most_common(8):
            print(label, times, *(f"{file}+{offset:x}" for file, offset in stack))
        return 1 - len(cut) / len(stacks)

    figures = []
    command, *least = PROGRAMS[name]
    guest.reboot(counting=True)
    for path in [*(CHECKOUT / "tests/cost/programs").iterdir(), *compiled().glob("orders*")]:
        shutil.copy(path, guest.work / "bin")
    guest.run("cp /work/bin/orders* bin")
    with running(guest, command, 500) as pid:
        whole("stock", FAST, 400)
        guest.run(insmod())
        show_files(guest, pid)
        shares = whole(f"{SLOW} Hz", SLOW, 200), whole(f"{FAST} Hz", FAST, 3000)
    record_property("figures", ", ".join(figures))
    assert all(found >= wanted for found, wanted in zip(shares, least))
