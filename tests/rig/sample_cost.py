"""The benchmark's rows for one stack of a real program, timed inside the sample."""

import re
import shlex
from contextlib import contextmanager

from .cost import BUSY, loaded
from .module import AWAIT_TABLES
from .real_programs import ENDLESS, POSTGRES, programs_of

COLUMNS = ["Module", "Mean", "Median", "Worst", "Frames", "A frame", "Limited"]
SETTINGS = {"stock": None, "loaded": {}}
# 99 Hz would take minutes. Without a limit, a stack costs at least what it would at that rate.
UNLIMITED = {"loaded": {"scan_limit": 100},
             "`unwind_tables=0`": {"unwind_tables": 0, "scan_limit": 100}}
# The samples that are skipped fill the cache, and spend what the allowance has saved up.
RATES = [("4 kHz", "4000 400 800", SETTINGS), ("1 kHz, `scan_limit=100`", "1000 50 250", UNLIMITED)]
SWITCHES = "`sched_switch` under pgbench, both stacks"


@contextmanager
def paused(guest, program):
    """Starts the program, and gives a function that lets it run during a command."""
    with program.ready(guest):
        group = guest.run(f"""
            # A stopped group in this shell's session would get SIGHUP when the shell ends.
            setsid bash -c {shlex.quote(program.script(ENDLESS))} >/dev/null 2>&1 &
            started=$(($({BUSY}) + {program.startup_millions} * 1000000))
            while (($({BUSY}) < started)); do sleep 0.1; done
            kill -STOP -- -$!; echo $!""").strip()
        try:
            yield lambda command: guest.run(
                f"kill -CONT -- -{group}; {command}; kill -STOP -- -{group}")
        finally:
            if not guest.failed:
                guest.attempt(f"kill -KILL -- -{group}")


def rows(guest, during, warm_up, title, command, settings):
    for setting, parameters in settings.items():
        with loaded(guest, parameters):
            if parameters is not None:
                during(f"{warm_up}; {AWAIT_TABLES}")
            *costs, frames, limited = map(float, during(command).split())
        yield [title, setting, *(f"{cost:,.0f}" for cost in costs), f"{frames:.1f}",
               f"{costs[0] / frames:,.0f}",
               "" if parameters is None else f"{limited:.0%}"]


def timer_samples(guest, wanted):
    for program in programs_of(guest.kernel.machine):
        picked = [(title, f"timer-cost {program.name} {arguments}", settings)
                  for rate, arguments, settings in RATES
                  if re.search(wanted, title := f"timer: {program.title}, {rate}")]
        if program is POSTGRES and re.search(wanted, SWITCHES):
            picked.append((SWITCHES, "switch-cost", SETTINGS))
        if picked:
            with paused(guest, program) as during:
                for row in picked:
                    yield from rows(guest, during, f"timer-cost {program.name} 1000 0 100", *row)
