"""The subjects in tests/places/, and what the module tells of its unwind tables."""

import re
import shutil
from collections import namedtuple
from functools import cache
from itertools import dropwhile

from .cache import CHECKOUT
from .module import AWAIT_TABLES, SYSFS, cross_make, insmod_unlimited
from .subjects import shown

TABLES = f"{SYSFS}/unwind_tables"
LIBRARIES_32 = [CHECKOUT / "build/workloads" / name for name in ("ld-linux.so.2", "libc.so.6")]
# Commands run in a chroot, and the module names files from outside it.
GUEST_ROOT = "/root"
VDSO_SIZE = 4 * 4096

Entry = namedtuple("Entry", "verdict bytes uid")


def insmod_without_scans(**parameters):
    """Only a table can then pass a function that has no frame record."""
    return insmod_unlimited(**{"user_caller": 0, "unwind_tables": 1} | parameters)


@cache
def built_places(machine):
    build = cross_make(machine, "places") if machine.triplet else CHECKOUT / "build"
    return [path for path in (build / "places", build / "places32") if path.exists()]


def install_places(guest):
    """Into /tmp/places, and for x86-64 also /tmp/places32."""
    top = guest.work / "built"
    if top.exists():
        return
    for directory in built_places(guest.kernel.machine):
        shutil.copytree(directory, top / directory.name, ignore=shutil.ignore_patterns("huge.so"))
    if (top / "places32").exists():
        (top / "bin").mkdir()
        for path in LIBRARIES_32:
            shutil.copy(path, top / "bin")
    guest.run("cp -r --update /work/built/* /tmp")


def modprobe(guest, *names):
    """A script that loads those of the kernel's own modules that are not built in."""
    lines = []
    for name, module in guest.kernel.stock_modules(*names).items():
        (guest.work / f"{name}.ko").write_bytes(module)
        # One that needs a feature of the processor is only an alternative.
        lines.append(f"test -d /sys/module/{name} || insmod /work/{name}.ko || true")
    return "\n".join(lines)


def pairs(printed, label):
    """Each sampled stack and the true one, as text. 0 stands for the frames in the vDSO."""
    def without_vdso(stack):
        [[start]] = printed["vdso"]
        rest = list(dropwhile(lambda address: 0 <= address - start < VDSO_SIZE, stack))
        return rest if rest == stack else [0, *rest]

    return [(shown(seen if true[0] else without_vdso(seen)), shown(true))
            for seen, true in zip(printed[label], printed[f"{label}-true"], strict=True)]


def with_decoys(printed):
    """The sampled stacks in which a rule has led into the middle of a frame."""
    decoys = {decoy for [decoy] in printed["decoy"]}
    return [shown(seen) for seen in printed["first"] + printed["ready"] if decoys & set(seen)]


def counters(guest):
    """The numbers in the fixup's directory, with the refusals by their reasons."""
    lines = guest.run(f"""
        cd {TABLES}
        for file in files bytes pending made evicted lock_busy repaired gave_up refused/*; do
            echo ${{file#*/}} $(<$file)
        done""").splitlines()
    return {name: int(count) for name, count in map(str.split, lines)}


def unescaped(path):
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), path)


def names(guest):
    """The path and the entry of each file that the module knows."""
    rows = [line.split(" ", 3) for line in guest.run(f"cat {TABLES}/names").split("\n")[:-1]]
    return [(unescaped(path).removeprefix(GUEST_ROOT), Entry(verdict, int(size), int(uid)))
            for verdict, size, uid, path in rows]


def show_command(guest, program, command):
    """Runs a short command until `program` has its table.

    A run that ends before the worker looks at it gives only the first file that lacks a table.
    If that is the vDSO, as in a 32-bit system call, it gives none.
    """
    guest.run(f"""
        runs=0
        until grep '^table .*/{program}$' {TABLES}/names; do
            [ $((runs += 1)) -le 50 ] || {{ cat {TABLES}/names; exit 1; }}
            {command} >/dev/null; {AWAIT_TABLES}
        done""")


def worker_times(guest):
    """The nanoseconds of each unbound worker. In an idle guest they only make tables."""
    lines = guest.run("""
        for task in /proc/[0-9]*; do
            read name <$task/comm && read time _ <$task/schedstat && echo $task $time $name || :
        done 2>/dev/null""").splitlines()
    return {task: int(time) for task, time, name in (line.split(" ", 2) for line in lines)
            if name.startswith("kworker/u")}


def worked_since(guest, before):
    """A worker that has long been idle exits, and must not take its earlier time off the sum."""
    return sum(time - before.get(task, 0) for task, time in worker_times(guest).items())
