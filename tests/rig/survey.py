"""`callchain-fix survey` in a guest, and the same shares as perf script shows them."""

import json
import re
from collections import Counter

from .profile import RECORD, perf_script
from .thread_starts import is_whole

GO_ROOT = re.compile(r"runtime\.(goexit|mstart|mcall|morestack|rt0_go|clone)(\.abi0)?")
# The second event marks where survey enables and disables its timers.
RECORD_BESIDE = f"""nice -n -20 {RECORD} -a -g -e cpu-clock/freq=2011/ \
    -e syscalls:sys_enter_ioctl \
    --filter 'comm == "callchain-fix" && (cmd == 0x2400 || cmd == 0x2401)' --"""


def survey(guest, options="--seconds 1", under=""):
    return json.loads(guest.run(f"{under} callchain-fix survey --json {options}"))


def program_in(report, name):
    [program] = [program for program in report["programs"] if program["name"] == name]
    return program


def surveyed_seconds(guest):
    """perf runs for longer than survey samples, and the share of Go's threads changes with time."""
    marks = re.findall(r"([\d.]+): +syscalls:", perf_script(guest, "-G -F time,event"))
    return f"{marks[0]},{marks[-1]}"


def shares_by_perf(guest):
    """For each program of RECORD_BESIDE's that still runs: whole stacks, and user stacks."""
    names = dict(line.split(" ", 1) for line in guest.run(
        'cd /proc; for pid in [0-9]*; do read name <$pid/comm && echo $pid $name || :; done'
    ).splitlines())
    kernel_start = 3 << 30 if guest.kernel.architecture == "i386" else 1 << 63
    whole, samples = Counter(), Counter()
    options = f"--no-inline -F pid,ip,sym,dso,dsoff --time {surveyed_seconds(guest)}"
    for block in perf_script(guest, options).split("\n\n"):
        frames = [(symbol, file, int(offset or ip, 16)) for ip, symbol, file, offset
                  in re.findall(r"(\w+) (.*) \((.*?)(?:\+0x(\w+))?\)$", block, re.M)
                  if int(ip, 16) < kernel_start or file == "[unknown]"]
        if frames and (name := names.get(block.split()[0])):
            samples[name] += 1
            whole[name] += bool(GO_ROOT.fullmatch(frames[-1][0])
                                or is_whole([frames[-1][1:]], guest))
    return {name: (whole[name], samples[name]) for name in samples}
