"""Debian's C compiler at work in a guest. It has no frame pointers, and names most functions."""

from collections import namedtuple

from .cache import CHECKOUT, run
from .dwarf import count_whole, user_samples
from .module import await_tables
from .profile import RECORD, named_stacks

SOURCE = CHECKOUT / "src/cli/stack.c"
COMPILE = "cc1 -quiet -O3 -funroll-all-loops source.i -o /dev/null"

Profile = namedtuple("Profile", "summary stacks")


def prepare(guest):
    """Guests have no headers, so the source comes preprocessed."""
    run("gcc", "-E", "-D_GNU_SOURCE", SOURCE, "-o", guest.work / "source.i")
    guest.run(f"cp /work/source.i .; cp /usr/libexec/gcc/*/*/cc1 bin; {COMPILE}")


def profile(guest):
    guest.run(f"{RECORD} -g --user-regs=ip -e cpu-clock:u -F 499 -- {COMPILE}")
    stacks, whole = named_stacks(guest), count_whole(user_samples(guest))
    return Profile(f"{whole / len(stacks):.1%} of {len(stacks):,} stacks are whole; "
                   f"{sum(map(len, stacks)) / len(stacks):.1f} frames on average", stacks)


def profile_with_tables(guest):
    """The first run has the module make them."""
    profile(guest)
    await_tables(guest)
    return profile(guest)
