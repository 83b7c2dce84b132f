"""The stacks of `perf record -g`, beside those that perf unwinds from DWARF at the same moment."""

import re
from collections import namedtuple
from itertools import pairwise

from .profile import RECORD, perf_script
from .tools import tools_root

# The program stands still between the two ends of the timer's interrupt.
TIMED, CHAIN, DWARF = "timed", "local_timer_entry", "local_timer_exit"
TWIN_RECORD = (f"{RECORD} -m 32M -g -c 3 --data --user-regs --user-callchains "
               f"-e cpu-clock/name={TIMED},period=5000000/ -e irq_vectors:{CHAIN} "
               f"-e irq_vectors:{DWARF}/call-graph=dwarf,stack-size=32768/")
LINKER = "/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2"
E_ENTRY = slice(24, 32)
PAGE = 4096

Frame = namedtuple("Frame", "ip name file")
Sample = namedtuple("Sample", "event registers stack")


def user_samples(guest):
    text = perf_script(guest, "--no-inline -F event,ip,sym,dso,uregs")
    for event, block, registers in re.findall(r"(\w+): *\n((?:\t.*\n)+) *(ABI:.*)", text):
        frames = [Frame(int(ip, 16), name, file)
                  for ip, name, file in re.findall(r"(\w+) (.*) \((.*)\)", block)]
        if stack := [frame for frame in frames if frame.ip < 1 << 63]:
            yield Sample(event, registers, stack)


def count_whole(samples):
    """Stripped programs have no name for main, and the dynamic linker has none for its start."""
    entry = int.from_bytes((tools_root() / LINKER[1:]).read_bytes()[E_ENTRY], "little")
    return sum(any(frame.name.startswith("__libc_start_main") for frame in stack)
               or stack[-1].file == LINKER and (stack[-1].ip - entry) % PAGE <= 8
               for *_, stack in samples)


def dwarf_guesses(stack):
    """This perf lacks the guest's vDSO, and some constructors and destructors have no DWARF."""
    return stack[0].file == "[vdso]" or any(callee.file != LINKER == caller.file
                                            for callee, caller in pairwise(stack))


def callers(chain, dwarf):
    """DWARF gives the last byte of a call, but the very address that a signal has interrupted."""
    ours = [frame.ip for frame in chain.stack[1:]]
    return ours, [frame.ip + (frame.ip not in ours) for frame in dwarf.stack[1:]]


def paired_callers(samples):
    """Those of each moment with two samples, if DWARF's are sound."""
    ticks = [sample for sample in samples if sample.event != TIMED]
    return [callers(chain, dwarf) for chain, dwarf in pairwise(ticks)
            if (chain.event, dwarf.event, chain.registers) == (CHAIN, DWARF, dwarf.registers)
            and count_whole([dwarf]) and not dwarf_guesses(chain.stack)]
