"""`make stress`: loads, toggles and hostile processes, under every source of stacks."""

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from rig import kernels
from rig.cache import RigError, say
from rig.faults import LOADING_STEPS, fail_each_call
from rig.guest import Guest
from rig.module import FIXUPS, guest_files
from rig.stress import FILE_EVENTS, SOURCES, TABLE_COUNTS, boot_options, leaks, stress_round

# A round must end within the rig's patience, so there are many. Each has one of these limits.
MAX_STACKS = [127, 1270, 127, 0, 127, 1, 127, 2, 1270, 127] * 4
LOADS, TOGGLES = 200, 2000
# The debug kernels take what comes during their loads; the stock ones make up the volume.
STACKS, OF_EACH_SOURCE = {"stock": 500_000, "debug": 20_000}, {"stock": 25_000, "debug": 2_000}
COLUMNS = ["loads", "toggles", "hotplugs", "bpf_loads", "other_loads", *SOURCES, "stacks",
           "compared", "mismatched", "seconds", *FIXUPS, *FILE_EVENTS, *TABLE_COUNTS]
PARALLEL_LOADS, PARALLEL_STACKS = 4, {"stock": 100_000, "debug": 20_000}


def hunt_leaks(guest, seed):
    if "kmemleak=on" not in guest.options:
        guest.reboot(boot_options(guest.kernel, kmemleak=True))
        stress_round(guest, seed, max_stack=127, loads=2, toggles=10, stacks=0, of_each_source=0)
    for step in LOADING_STEPS:
        fail_each_call(guest, step)
    if report := leaks(guest):
        raise RigError(f"{guest.kernel.name} leaks:\n{report}")
    say(f"{guest.kernel.name}: kmemleak reports nothing")


def stress_in_parallel(kernel, seed):
    """Tables are shared, and only CPUs that truly run at once can race for them anywhere."""
    stacks = PARALLEL_STACKS["debug" if kernel.config else "stock"]
    with Guest(kernel, guest_files(kernel), f"{boot_options(kernel)} maxcpus=1",
               parallel=True) as guest:
        totals = stress_round(guest, seed, max_stack=127, loads=PARALLEL_LOADS, toggles=0,
                              stacks=stacks, of_each_source=stacks // 100)
    say(f"{kernel.name}: on parallel CPUs, {totals['stacks']} stacks, {totals['made']} tables, "
        f"{totals['seconds']} s")
    return totals


def stress(kernel, seed):
    kind = "debug" if kernel.config else "stock"
    share = [goal // len(MAX_STACKS)
             for goal in (LOADS, TOGGLES, STACKS[kind], OF_EACH_SOURCE[kind])]
    totals = stress_in_parallel(kernel, seed)
    # Under KASAN too, kmemleak would make the rounds take hours.
    options = boot_options(kernel, kernel.has("DEBUG_KMEMLEAK") and not kernel.has("KASAN"))
    with Guest(kernel, guest_files(kernel), options) as guest:
        for number, max_stack in enumerate(MAX_STACKS):
            totals.update(stress_round(guest, seed + number, max_stack, *share))
            say(f"{kernel.name}: {totals['loads']} loads, {totals['stacks']} stacks, "
                f"{totals['seconds']} s")
        if kernel.has("DEBUG_KMEMLEAK"):
            hunt_leaks(guest, seed)
    return totals


def main(names, seed):
    if not seed.isdigit():
        raise RigError(f"SEED={seed!r} is not a number")
    # The slowest first.
    chosen = sorted(kernels.select(names), key=lambda kernel: not kernel.config)
    with ThreadPoolExecutor(2) as pool:
        runs = {kernel.name: pool.submit(stress, kernel, int(seed)) for kernel in chosen}
    for run in runs.values():
        if error := run.exception():
            print(error, file=sys.stderr)
    totals = {name: run.result() for name, run in runs.items() if not run.exception()}
    passed = len(totals)
    totals["all"] = sum(totals.values(), Counter())
    print(" " * 22, *(f"{name:>9}" for name in totals))
    for column in COLUMNS:
        print(f"{column:22}", *(f"{figures[column]:9}" for figures in totals.values()))
    print(f"{passed} passed, {len(runs) - passed} failed")
    return passed < len(runs)


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except RigError as error:
        sys.exit(error)
