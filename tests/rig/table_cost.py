"""The benchmark's rows for making a table, and for `--call-graph dwarf` in its place."""

import re
import shlex

from .cost import BUSY, loaded
from .module import AWAIT_TABLES, SYSFS
from .profile import RECORD
from .real_programs import PROGRAMS
from .tables import worked_since, worker_times

MAKING_COLUMNS = ["Text, MiB", "Tables, KiB", "Millions", "For a MiB"]
DWARF_COLUMNS = ["Samples", "Recording", "`perf script`", "Bytes"]
PROCESSES = {
    "perl": "perl -e sleep",
    "python3": "python3 -c 'import time; time.sleep(1e6)'",
    "Node": "node -e 'setTimeout(() => {}, 1e9)'",
}
SAMPLED = next(program for program in PROGRAMS if program.name == "python3")
HERTZ = 1000


def making(guest, wanted):
    """For all the files of one process, which are in memory."""
    for name, command in PROCESSES.items():
        if not re.search(wanted, title := f"making: {name}"):
            continue
        pid = guest.run(f"setsid {command} >/dev/null 2>&1 & sleep 5; echo $!").strip()
        maps = guest.run(f"grep 'r-xp.* /' /proc/{pid}/maps")
        code = [line.split() for line in maps.splitlines()]
        guest.run(f"cat {' '.join(fields[-1] for fields in code)} >/dev/null")
        text = sum(int(end, 16) - int(start, 16)
                   for start, end in (fields[0].split("-") for fields in code)) / 2**20
        with loaded(guest, {}):
            before = worker_times(guest)
            guest.run(f"""
                {RECORD} -g -e context-switches/period=1/ -p {pid} -- \\
                    sh -c 'kill -STOP {pid}; sleep 0.2; kill -CONT {pid}; sleep 0.2'
                {AWAIT_TABLES}; kill -KILL {pid}""")
            millions = worked_since(guest, before) / 1e6
            size = int(guest.run(f"cat {SYSFS}/unwind_tables/bytes"))
        yield [title, f"{text:.1f}", f"{size / 1024:,.0f}", f"{millions:,.0f}",
               f"{millions / text:.1f}"]


def instructions(guest, script):
    start, end = guest.run(f"{BUSY}; {script}; {BUSY}").split()
    return int(end) - int(start)


def against_dwarf(guest, wanted):
    """Instructions and bytes that a stack adds to each sample."""
    def record(option):
        command = f"bash -c {shlex.quote(SAMPLED.script(SAMPLED.rounds // 2))}"
        recording = instructions(guest, f"{RECORD} -e cpu-clock -F {HERTZ} {option} -- {command}")
        script = "perf script -i /tmp/perf.data -F ip,sym --no-inline >/dev/null"
        guest.run(script)
        samples, size = map(int, guest.run(
            "perf script -i /tmp/perf.data -F tid -G | wc -l; stat -c %s /tmp/perf.data").split())
        return samples, recording, instructions(guest, script), size

    if not re.search(wanted, "against dwarf"):
        return
    with SAMPLED.ready(guest):
        record("")
        _, *bare = record("")
        runs = {"stock, `--call-graph dwarf`": record("--call-graph dwarf")}
        with loaded(guest, {}):
            record("-g")
            runs["loaded, `-g`"] = record("-g")
    for title, (samples, *counts) in runs.items():
        yield [title, f"{samples:,}", *(f"{(count - base) / samples:,.0f}"
                                        for count, base in zip(counts, bare))]
