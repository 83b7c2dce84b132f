"""The benchmark's rows for the longest stall that a process without privileges can cause."""

import re

from .cost import loaded, ratio_cells

COLUMNS = ["Stock", "Stock's worst", "Loaded", "Ratio", "Target"]
TARGET = 5
SHAPES = {
    "127 records": "records 16",
    "127 records that descend": "records -16",
    "127 records far apart": "far-records 1",
    "127 records far apart that descend": "far-records -1",
    "127 records whose code cannot be read": "unreadable-callers 16",
    "127 records that descend, whose code cannot be read": "unreadable-callers -16",
    "127 frames that look like signal frames": "signal-lookalikes 0",
    "127 signal frames": "nested-signals 0",
    "127 signal frames, each in code that spends the budget": "nested-signals 1",
    "code that spends the scan's budget": "tangle 0",
    "that code, rewritten": "tangle 1",
    "that code, with a jump to an unmapped page": "tangle-to-hole 0",
    "127 frames of the longest rules": "maze 0",
    "those rules, rewritten": "maze 1",
    "those rules, with a jump to an unmapped page": "maze-to-hole 0",
}


def gaps(guest, shapes, parameters):
    """In thousands of instructions, which are the guest's microseconds."""
    with loaded(guest, parameters):
        report = guest.run("\n".join(f"stall {shape}" for shape in shapes))
    return {shape: int(gap) / 1000 for shape, gap in zip(shapes, report.split(), strict=True)}


def stalls(guest, wanted):
    picked = {title: shape for name, shape in SHAPES.items()
              if re.search(wanted, title := f"stall: {name}")}
    if not picked:
        return
    # The kernel's own default. Debian's lets no user open an event.
    guest.run("echo 2 >/proc/sys/kernel/perf_event_paranoid")
    stock = gaps(guest, SHAPES.values(), None)
    default = gaps(guest, picked.values(), {})
    for title, shape in picked.items():
        yield [title, f"{stock[shape]:,.0f}",
               *ratio_cells([max(stock.values()), default[shape]], TARGET, 2)]
