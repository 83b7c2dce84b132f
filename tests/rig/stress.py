"""One stress run on one kernel. tests/stress/ holds the programs that do the work."""

import json
import re
import time
from collections import Counter

from .cache import RigError
from .module import FIXUPS, set_max_stack

SOURCES = "timer", "nmi", "tracepoint", "bpf"
KMEMLEAK = "/sys/kernel/debug/kmemleak"
# kmemleak reports only objects that are this old, and that two scans have found unchanged.
KMEMLEAK_AGE_SECONDS = 5


def boot_options(kernel, kmemleak=False):
    return ("panic_on_warn=1 sysctl.debug.exception-trace=0"
            + ("" if kernel.has_kasan else " slub_debug=FZP")
            + (" kmemleak=on" if kmemleak else ""))


def leaks(guest):
    return guest.run(f"""
        echo scan >{KMEMLEAK}; sleep {KMEMLEAK_AGE_SECONDS}; echo scan >{KMEMLEAK}
        cat {KMEMLEAK}""")


def stress_round(guest, seed, max_stack, loads, toggles, stacks, of_each_source):
    """The totals. Raises if the kernel complains or hangs, or the module refuses or mismatches."""
    slowness = 4 if guest.kernel.config else 1
    set_max_stack(guest, max_stack)
    started = time.monotonic()
    totals = Counter(json.loads(guest.run(f"""
        stress {seed} {slowness} {loads} {toggles} {stacks} {of_each_source} {" ".join(FIXUPS)}
        echo 1 >/sys/devices/system/cpu/cpu1/online
        test ! -d /sys/module/recursion || until rmmod recursion; do sleep 0.2; done""")))
    totals["seconds"] = round(time.monotonic() - started)
    refusals = re.findall(r"callchain_fix: (.*(?:refused|cannot|not counted).*)", guest.log)
    if refusals or totals["mismatched"]:
        raise RigError(f"{guest.kernel.name}, seed {seed}: {totals['mismatched']} mismatched; "
                       f"refused: {refusals}")
    return totals
