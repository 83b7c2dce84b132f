"""Runs the parser of unwind tables on the host, through tests/host/tables/main.c."""

import json
import subprocess
from bisect import bisect_right

from .cache import CHECKOUT


def parse(path, *options, machine="x86_64", sanitized=True):
    """The tool's report on a file."""
    tool = f"{'' if sanitized else 'fast-'}table-{'arm64' if machine == 'arm64' else 'x86'}"
    done = subprocess.run([CHECKOUT / "build/host" / tool, *map(str, options), path],
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) | {"remarks": done.stderr}


def rule_at(report, offset):
    """Needs a report made with -d."""
    rows = report["rows"]
    return rows[bisect_right(rows, offset, key=lambda row: row[0]) - 1][1]
