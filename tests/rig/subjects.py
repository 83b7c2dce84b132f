"""The programs of tests/truth.mk, and the stacks that they print."""

import shutil
from collections import defaultdict
from functools import cache

from .cache import CHECKOUT, run
from .module import cross_make


def path_of(machine, name):
    build = cross_make(machine, f"{{}}/subjects/{name}") if machine.triplet else CHECKOUT / "build"
    return build / "subjects" / name


def install(guest, *names):
    """A program that is installed already is left alone, and so keeps its table."""
    for name in names:
        shutil.copy2(path_of(guest.kernel.machine, name), guest.work)
    guest.run("cd /work; cp --update " + " ".join(names) + " /tmp/bin")


def labelled(text):
    """From lines of a label and addresses, each label's lists of addresses."""
    found = defaultdict(list)
    for label, *words in map(str.split, text.splitlines()):
        found[label].append([int(word, 16) for word in words])
    return dict(found)


@cache
def functions_of(machine, program):
    """`program` is the name of a subject, or a path."""
    path = path_of(machine, program) if isinstance(program, str) else program
    listing = run(machine.tool("nm"), "--print-size", "--defined-only", path)
    rows = [row for row in map(str.split, listing.splitlines())
            if len(row) == 4 and row[2] in "tTW"]
    # Of a function's aliases, the shortest comes first.
    return [(range(int(start, 16), int(start, 16) + int(size, 16)), symbol.lstrip("_"))
            for start, size, _, symbol in sorted(rows, key=lambda row: len(row[3]))]


def named(guest, program, stack):
    """The function of each address, in a static program. Other addresses stay numbers."""
    functions = functions_of(guest.kernel.machine, program)
    return [next((name for span, name in functions if address in span), hex(address))
            for address in stack]


def shown(stack):
    return " ".join(f"{address:x}" for address in stack)


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(frame in rest for frame in part)
