"""Stacks as Debian's perf and bpftrace report them."""

import bisect
import json
import re
import shlex
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

from .debian import run_in_root
from .tools import tools_root

KERNEL_CONTEXT = (1 << 64) - 128
CONTEXT_MARKERS = (1 << 64) - 4095
STACK_BOTTOM = re.compile(r"entry_SYS|asm_|ret_from_fork|\w+_startup_64|common_interrupt_return"
                          r"|(async_)?page_fault$|apic_timer_interrupt$|ret_from_intr|retint_user"
                          r"|swapgs_restore_regs_and_return_to_usermode")
# Build ids and BPF details cost seconds under emulation and change no stack.
RECORD = "perf record --quiet --no-buildid --no-buildid-cache --no-bpf-event -o /tmp/perf.data"
# By default bpftrace can name addresses only if it is quicker than their process's exit.
CACHE_SYMBOLS = {"trixie": "PER_PROGRAM", "bookworm": "1"}
BPFTRACE = "bpftrace --unsafe -f json -B none"


class KernelSymbols:
    def __init__(self, kallsyms):
        rows = [line.split() for line in kallsyms.splitlines()]
        # The bound of a section shares its address with a function.
        rows.sort(key=lambda row: not row[2].endswith(("_text_start", "_text_end")))
        self.names = {int(row[0], 16): row[2] for row in rows if row[1] in "tTwW"}
        self.starts = sorted(self.names)

    def __getitem__(self, address):
        start = self.starts[bisect.bisect(self.starts, address) - 1]
        return self.names[start] if 0 <= address - start < 1 << 16 else hex(address)


def perf_script(guest, options):
    """Read the last recording with the guests' perf, outside the guest, where it is quicker."""
    guest.run("cp /tmp/perf.data /work; cp -n /tmp/bin/* /work/bin")
    return run_in_root(tools_root(), f"perf script --force {options} 2>stderr || ! cat stderr",
                       {"/work": guest.work, "/tmp/bin": guest.work / "bin"})


def kernel_stacks(guest):
    """The last recording's kernel stacks, named here: this perf cannot on every kernel."""
    guest.run("cat /proc/kallsyms >/work/kallsyms")
    symbols = KernelSymbols((guest.work / "kallsyms").read_text())
    dump = perf_script(guest, "--dump-raw-trace -F ip -G")
    samples = []
    for record in dump.split("PERF_RECORD_SAMPLE(")[1:]:
        chain = [int(word, 16) for word in re.findall(r"^\.{5} +\d+: (\w+)$", record, re.M)]
        kernel = takewhile(lambda word: word < CONTEXT_MARKERS, chain[1:])
        samples.append([symbols[word] for word in kernel] if chain[:1] == [KERNEL_CONTEXT] else [])
    return samples


def perf_script_stacks(guest):
    """The user stacks of the last recording, as perf itself names them."""
    text = perf_script(guest, "-F ip,sym")
    return [[line.split()[1] for line in block.splitlines() if line]
            for block in text.split("\n\n") if block.strip()]


def named_stacks(guest):
    """The same without C++'s arguments. A file's name stands in for its stripped functions."""
    samples = perf_script(guest, "--no-inline -F ip,sym,dso").split("\n\n")
    return [[f"[{Path(file).name.strip('[]')}]" if name == "[unknown]" else name.partition("(")[0]
             for name, file in re.findall(r"\w+ (.*) \((.*)\)", text)]
            for text in samples if text.strip()]


@contextmanager
def bpftrace(guest, program, until=""):
    """Keep a program attached, at least until it has printed `until` with time().

    Gives a list that gets, at the end, each stack that it printed.
    """
    # A mark comes out only once all probes are attached, and after all that was printed before.
    program += """ tracepoint:syscalls:sys_enter_umask /args->mask >= 0701/ {
        if (args->mask == 0701) { time("mark1"); } else { time("mark2"); } }"""
    stacks = []
    cache = f"BPFTRACE_CACHE_USER_SYMBOLS={CACHE_SYMBOLS[guest.kernel.machine.tools_suite]}"
    with guest.background(f"{cache} {BPFTRACE} -e {shlex.quote(program)}",
                          until="(umask 701); grep '\"time\".*mark1' $output") as output:
        yield stacks
        guest.run(f"""
            printed() {{ until grep '"time".*'$1 {output}; do sleep 0.2; done; }}
            printed {until}; (umask 702); printed mark2""")
    lines = guest.run(f"cat {output}").splitlines()
    events = [json.loads(line) for line in lines if line.startswith("{")]
    stacks += [[line.split()[0].split("+")[0] for line in event["data"].splitlines() if line]
               for event in events if event["type"] == "printf"]
