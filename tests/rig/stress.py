"""One stress run on one kernel. tests/stress/ holds the programs that do the work."""

import json
import re
import time
from collections import Counter

from .cache import RigError
from .module import FIXUPS, set_max_stack

SOURCES = "timer", "nmi", "tracepoint", "bpf"
FILE_EVENTS = ("forged_files", "forged_stacks", "rewrites", "dlopens", "unmounts", "fuse_stalls",
               "cache_drops")
TABLE_COUNTS = ("made", "evicted", "lock_busy", *(f"refused/{reason}" for reason in (
    "no_unwind_data", "malformed", "too_large", "no_memory", "unreadable", "file_system",
    "writable")))
SECOND_CPU = "/sys/devices/system/cpu/cpu1/online"
KMEMLEAK = "/sys/kernel/debug/kmemleak"
# kmemleak reports only objects that are this old, and that two scans have found unchanged.
KMEMLEAK_AGE_SECONDS = 5


def boot_options(kernel, kmemleak=False):
    return ("panic_on_warn=1 sysctl.debug.exception-trace=0"
            + ("" if kernel.has("KASAN") else " slub_debug=FZP")
            + (" kmemleak=on" if kmemleak else ""))


def leaks(guest):
    return guest.run(f"""
        echo scan >{KMEMLEAK}; sleep {KMEMLEAK_AGE_SECONDS}; echo scan >{KMEMLEAK}
        cat {KMEMLEAK}""")


def add_file_systems(guest):
    """A stock kernel may have FUSE and overlayfs as modules."""
    for name, module in guest.kernel.stock_modules("fuse", "overlay").items():
        (guest.work / f"{name}.ko").write_bytes(module)
        guest.run(f"test -d /sys/module/{name} || insmod /work/{name}.ko")


def stress_round(guest, seed, max_stack, loads, toggles, stacks, of_each_source):
    """The totals. Raises if the kernel complains or hangs, or the module refuses or mismatches."""
    slowness = 4 if guest.kernel.config else 1
    parallel = guest.threads == "multi"
    add_file_systems(guest)
    set_max_stack(guest, max_stack)
    started = time.monotonic()
    totals = Counter(json.loads(guest.run(f"""
        stress {"--parallel" * parallel} {seed} {slowness} {loads} {toggles} {stacks} \\
            {of_each_source} {" ".join(FIXUPS)}
        test ! -e {SECOND_CPU} || echo {int(not parallel)} >{SECOND_CPU}
        test ! -d /sys/module/recursion || until rmmod recursion; do sleep 0.2; done""")))
    totals["seconds"] = round(time.monotonic() - started)
    refusals = re.findall(r"callchain_fix: (.*(?:refused|cannot|not counted).*)", guest.log)
    if refusals or totals["mismatched"]:
        raise RigError(f"{guest.kernel.name}, seed {seed}: {totals['mismatched']} mismatched; "
                       f"refused: {refusals}")
    return totals
