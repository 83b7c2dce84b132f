# SPDX-License-Identifier: GPL-2.0-only
"""The manual's table of what each fixup does on each stock kernel."""

import re

from . import kernels
from .cache import CHECKOUT
from .module import FIXUPS

PAGE = CHECKOUT / "docs/kernels.md"
TABLE = re.compile(r"^\| Fixup \|.*\n(?:\|.*\n)+", re.M)
MARKS = {"active": "", "not-needed": "n", "unsupported": "u"}


def kernel_names():
    return [name for name, kernel in kernels.listed().items() if not kernel.config]


def column(stock_cases, states):
    blamed = {fixup for case in stock_cases.values() for fixup in case.get("repaired_by", [])}
    return ["x" if fixup in blamed and states[fixup] == "active" else MARKS[states[fixup]]
            for fixup in FIXUPS]


def read():
    header, _, *rows = ([cell.strip() for cell in line.split("|")[2:-1]]
                        for line in TABLE.search(PAGE.read_text())[0].splitlines())
    return dict(zip(header, map(list, zip(*rows))))


def write(columns):
    rows = [["Fixup", *columns], ["---"] * (len(columns) + 1),
            *zip((f"`{fixup}`" for fixup in FIXUPS), *columns.values())]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    PAGE.write_text(TABLE.sub(table, PAGE.read_text()))
