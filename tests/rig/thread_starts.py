"""Whether the stacks of `perf record -g` reach the start of their threads, by the files."""

import re
from functools import cache

from .cache import run
from .profile import KernelSymbols, perf_script

# An entry point calls its last function within so many bytes.
ENTRY_SIZE = 64


@cache
def starts_of(path):
    """The offsets of the entry point, and of the C library's code that begins a thread."""
    if not path.is_file():
        return []
    headers = run("readelf", "--wide", "--segments", path)
    entry = int(re.search(r"Entry point (\w+)", headers)[1], 16)
    spans = [(entry, entry + ENTRY_SIZE)] if entry else []
    if path.name == "libc.so.6":
        spans = [(int(start, 16), int(end, 16)) for start, end in re.findall(
            r"pc=(\w+)\.\.(\w+)\n(?:.+\n)*?  DW_CFA_undefined: r\d+ \((?:rip|eip|x30)",
            run("readelf", "--debug-dump=frames,no-follow-links", path))]
    offset, address = re.search(r"LOAD +(\w+) (\w+) .* R E ", headers).groups()
    shift = int(address, 16) - int(offset, 16)
    return [range(start - shift, end - shift) for start, end in spans]


def is_whole(stack, guest):
    file, offset = stack[-1]
    path = guest.work / file[len("/tmp/"):] if file.startswith("/tmp/bin/") \
        else guest.root / file.lstrip("/")
    return any(offset in span for span in starts_of(path))


def user_stacks(guest):
    """Of the last recording, as files and offsets. While exec replaces it, a process has none."""
    if not (kallsyms := guest.work / "vmlinux-symbols").exists():
        guest.run(f"cat /proc/kallsyms >/work/{kallsyms.name}")
    symbols = KernelSymbols(kallsyms.read_text())
    kernel_start = 3 << 30 if guest.kernel.architecture == "i386" else 1 << 63
    stacks = []
    for block in perf_script(guest, "--no-inline -F ip,dso,dsoff").split("\n\n"):
        frames = [(int(ip, 16), file, int(offset or ip, 16)) for ip, file, offset
                  in re.findall(r"(\w+) \((.*?)(?:\+0x(\w+))?\)$", block, re.M)]
        user = [(file, offset) for ip, file, offset in frames if ip < kernel_start]
        if user and not any(symbols[ip] == "load_elf_binary" for ip, *_ in frames
                            if ip >= kernel_start):
            stacks.append(user)
    return stacks
