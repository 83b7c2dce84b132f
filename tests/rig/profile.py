"""Stacks as Debian's perf and bpftrace report them."""

import bisect
import json
import re
import shlex
from dataclasses import dataclass

from .debian import run_in_root
from .tools import tools_root

KERNEL_START = 1 << 63
CONTEXT_MARKERS = (1 << 64) - 4095
# Build ids and BPF details cost seconds under emulation and change no stack.
RECORD = "perf record --quiet --no-buildid --no-buildid-cache --no-bpf-event -o /tmp/perf.data"


@dataclass
class Sample:
    kernel: list
    registers: dict


class KernelSymbols:
    def __init__(self, kallsyms):
        rows = [line.split() for line in kallsyms.splitlines()]
        self.names = {int(row[0], 16): row[2] for row in rows if row[1] in "tTwW"}
        self.starts = sorted(self.names)

    def __getitem__(self, address):
        start = self.starts[bisect.bisect(self.starts, address) - 1]
        return self.names[start] if 0 <= address - start < 1 << 16 else hex(address)


def recorded_samples(guest):
    """The last recording, with kernel frames named here: this perf cannot on every kernel."""
    guest.run("cp /tmp/perf.data /work; cat /proc/kallsyms >/work/kallsyms")
    symbols = KernelSymbols((guest.work / "kallsyms").read_text())
    dump = run_in_root(tools_root(), "perf script --force --dump-raw-trace -F ip -G",
                       {"/work": guest.work})
    samples = []
    for record in dump.split("PERF_RECORD_SAMPLE(")[1:]:
        chain = [int(word, 16) for word in re.findall(r"^\.{5} +\d+: (\w+)$", record, re.M)]
        registers = re.findall(r"^\.{4} (\w+) +0x(\w+)$", record, re.M)
        samples.append(Sample(
            [symbols[address] for address in chain if KERNEL_START <= address < CONTEXT_MARKERS],
            {name.lower(): int(value, 16) for name, value in registers}))
    return samples


def perf_script_stacks(guest):
    """The last recording, as perf itself names it."""
    text = guest.run("perf script -i /tmp/perf.data -F ip,sym")
    return [[line.split()[1] for line in block.splitlines() if line]
            for block in text.split("\n\n") if block.strip()]


def bpftrace(program, command):
    return f"bpftrace -f json -e {shlex.quote(program)} -c {shlex.quote(command)}"


def printed_stacks(output):
    """The stacks that a bpftrace program printed, one for each printf."""
    events = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    return [[line.split()[0].split("+")[0] for line in event["data"].splitlines() if line.strip()]
            for event in events if event["type"] == "printf"]
