"""What an operator does with the module and the command, done in a guest."""

import json
from functools import cache

from .cache import CHECKOUT, run

CLI = CHECKOUT / "build/callchain-fix"
SYSFS = "/sys/kernel/callchain_fix"
PARAMETERS = "/sys/module/callchain_fix/parameters"
FIXUPS = ["kernel_ip", "duplicate_top", "jit_frames", "uretprobe"]


def insmod(**parameters):
    return "insmod /tmp/bin/callchain_fix.ko " + " ".join(
        f"{name}={value}" for name, value in parameters.items())


def only(*fixups):
    """Parameters that leave on just these fixups."""
    return {name: int(name in fixups) for name in FIXUPS}


def switch(guest, **parameters):
    guest.run("\n".join(f"echo {value} >{PARAMETERS}/{name}" for name, value in parameters.items()))


def read(guest, file):
    """The value of one sysfs file for each fixup."""
    lines = guest.run("\n".join(f'echo "$(<{SYSFS}/{name}/{file})"' for name in FIXUPS))
    return {name: int(line) if line.isdigit() else line
            for name, line in zip(FIXUPS, lines.splitlines(), strict=True)}


def stacks_seen(guest):
    return int(guest.run(f"echo $(<{SYSFS}/stacks)"))


@cache
def case_names():
    return [line.split()[0] for line in run(CLI, "check", "--list").splitlines()]


def check(guest, *cases):
    """The cases of `callchain-fix check --json`, by name."""
    outcome = guest.attempt(f"callchain-fix check --json {' '.join(cases)}")
    report = json.loads(outcome.stdout)
    assert outcome.status == (1 if report["wrong"] else 0 if report["right"] else 2), outcome
    return {case["name"]: case for case in report["cases"]}


def verdict(guest, case):
    return check(guest, case)[case]["result"]
