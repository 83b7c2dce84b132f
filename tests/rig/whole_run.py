"""The benchmark's rows for all the instructions of a program under `perf record`."""

import re
import shlex

from .cost import BUSY, loaded, ratio_cells
from .module import await_tables
from .profile import RECORD
from .real_programs import PROGRAMS

COLUMNS = ["Stock, millions", "Loaded", "Ratio", "Target", "First run"]
TARGET = 1.03
LEAST_INSTRUCTIONS = 2e9


def instructions(guest, program):
    """Those of the whole guest, perf's too, from the program's start to its end."""
    script = f"set -e; {BUSY}; {program.script(program.rounds)}; {BUSY}"
    report = guest.run(f"""
        {RECORD} -e cpu-clock -g -F 4000 {'-a' * program.has_server} -- \\
            bash -c {shlex.quote(script)}
        rm perf.data""")
    start, end = map(int, report.split())
    return end - start


def whole_runs(guest, wanted):
    for program in PROGRAMS:
        if not re.search(wanted, title := f"whole run: {program.title}"):
            continue
        counts = []
        with program.ready(guest):
            counts.append(instructions(guest, program))
            with loaded(guest, {}):
                # This one also pays for making the tables.
                first = instructions(guest, program)
                await_tables(guest)
                counts.append(instructions(guest, program))
        too_short = " (under 2 s)" * (counts[0] < LEAST_INSTRUCTIONS)
        yield [title + too_short, *ratio_cells([count / 1e6 for count in counts], TARGET, 3),
               f"{first / counts[0]:.3f}"]
