"""Go by the table that its pclntab gives: at every instruction, and across its stacks."""

import json
import shutil
from collections import Counter, defaultdict

import pytest

from rig.cache import CHECKOUT, run
from rig.module import cross_make, insmod
from rig.runtimes import FAST, SLOW, compiled, running, sample, share, show_files
from rig.subjects import is_subsequence, named, path_of

GOROUTINE = [*["main.descend"] * 5, "main.main", "runtime.main", "runtime.goexit.abi0"]
MODES = "cgo", "systemstack", "time.Now", "callback"
CALLBACK = ["main.answer", "ask", "main._Cfunc_ask.abi0"]
BASE = 0x400000


@pytest.mark.kernels("7.3", "6.12-arm64")
def test_every_instruction(guest, kernel, record_property):
    build = cross_make(kernel.machine, "{}/workloads/ranks-O2") if kernel.machine.triplet \
        else CHECKOUT / "build"
    run(kernel.machine.tool("strip"), build / "workloads/ranks-O2", "-o", guest.work / "ranks")
    outcome = guest.attempt(f"""
        cp /work/ranks /tmp/bin; {insmod(user_caller=0, unwind_tables=1, scan_limit=100)}
        SHOW_MISSES=1 step-oracle /tmp/bin/ranks""")
    totals = json.loads(outcome.stdout)
    (exact, steps), (stock, _) = totals["own"], totals["stock"]["own"]
    record_property("figures", f"exact: {share(exact, steps)}; stock: {share(stock, steps)}")
    assert (totals["false"], totals["spoiled"]) == (0, 0), outcome.stderr[:2000]
    assert exact >= 0.997 * steps > 10000, outcome.stderr[:2000]
    assert stock < 0.9 * steps


@pytest.mark.kernels("6.12")
@pytest.mark.parametrize("release", ["1.19", "1.24"])
def test_samples_have_their_goroutines_callers(guest, kernel, release, record_property):
    def whole(hertz, count):
        stacks = [named(guest, program, [BASE + offset for _, offset in stack])
                  for stack in sample(guest, pid, hertz, count, threads=pid)]
        cut = [stack for stack in stacks if stack[-len(GOROUTINE):] != GOROUTINE]
        figures.append(f"{mode}, {hertz} Hz: {share(len(stacks) - len(cut), len(stacks))}")
        counts[hertz] += len(stacks)
        cuts[hertz] += cut
        assert len(cut) <= 0.005 * len(stacks) or hertz == SLOW, cut[:5]
        assert mode != "callback" or any(is_subsequence(CALLBACK, stack) for stack in stacks)

    figures, counts, cuts = [], Counter(), defaultdict(list)
    program = path_of(kernel.machine, "crossings") if release == "1.19" \
        else compiled() / "crossings-new"
    guest.reboot(counting=True)
    shutil.copy(program, guest.work / "crossings")
    run("strip", guest.work / "crossings")
    guest.run(f"cp /work/crossings /tmp/bin; {insmod()}")
    for mode in MODES:
        with running(guest, f"crossings {mode}") as pid:
            show_files(guest, pid)
            whole(SLOW, 100)
            whole(FAST, 2000)
    record_property("figures", "\n".join(figures))
    # One mode alone has too few slow samples for this share.
    assert len(cuts[SLOW]) <= 0.01 * counts[SLOW], cuts[SLOW]
