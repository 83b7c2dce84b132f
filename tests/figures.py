"""`make figures`: the manual's flame graphs, page of stacks and table of fixups, from guests."""

import sys
from itertools import zip_longest

from rig import compiler, fixup_table, flame_graph, kernels
from rig.cache import CHECKOUT, RigError, say
from rig.debian_programs import PREPARE, PROGRAMS
from rig.guest import Guest
from rig.module import case_names, check, guest_files, insmod, insmod_unlimited, read
from rig.profile import RECORD, named_stacks

# The kernel and the case that show each fixup.
EXAMPLES = {
    "kernel_ip": ("legacy", "sched_switch"),
    "duplicate_top": ("5.10", "tracepoint"),
    "jit_frames": ("7.3", "jit_classic_helper"),
    "uretprobe": ("7.3", "uretprobe_tail_call"),
    "kretprobe": ("5.10", "kretprobe_pending"),
    "probe_frames": ("7.3", "kprobe_optimised"),
    "fexit_repeat": ("5.10", "fexit_pending"),
    "syscall_stack": ("5.10", "syscall_enter"),
    "kernel_caller": ("fp", "kprobe_entry"),
    "user_regs": ("7.3", "user_regs"),
    "user_caller": ("7.3", "frameless"),
    "signal_frames": ("7.3", "signal"),
    "uprobe_step": ("7.3", "uprobes_page_slot"),
    "stack_dump": ("7.3", "stack_dump"),
    "frameless": ("6.12", "no_frame_pointers"),
    "unwind_tables": ("7.3", "table_chain"),
}
PREFACE = """# Stacks before and after

`make figures` writes this page from runs of `callchain-fix check` in guests. On the left is what a
stock kernel gave. On the right is the true stack, which the same case got after `insmod`. The top
frame comes first, and a true frame without an offset may be anywhere in its function. `user_regs`
shows registers: bx, bp and r12 to r15. [Fixups](fixups.md) explains each one.
"""


def example(fixup, kernel, before):
    rows = zip_longest(["stock", "-----", *(before["seen"] or ["(empty)"])],
                       ["loaded", "------", *before["true"]], fillvalue="")
    others = [f"`{name}`" for name in before["repaired_by"] if name != fixup]
    return (f"\n## {fixup}\n\nCase `{before['name']}` on {kernel}, through {before['source']}."
            + (f" It also needs {' and '.join(others)}." if others else "") + "\n\n"
            + "".join(f"    {old:48}{new}".rstrip() + "\n" for old, new in rows))


def write_stacks():
    sections = {}
    for name in sorted({name for name, _ in EXAMPLES.values()}):
        say(f"{name}: taking the stacks")
        kernel = kernels.listed()[name]
        cases = {fixup: case for fixup, (shown_on, case) in EXAMPLES.items() if shown_on == name}
        with Guest(kernel, guest_files(kernel)) as guest:
            before = check(guest, *cases.values())
            guest.run(insmod_unlimited())
            after = check(guest, *cases.values())
        for fixup, case in cases.items():
            if fixup not in before[case].get("repaired_by", []) or after[case]["result"] != "right":
                raise RigError(f"{case} does not show {fixup} on {name}: {before[case]}")
            sections[fixup] = example(fixup, name, before[case])
    (CHECKOUT / "docs/stacks.md").write_text(PREFACE + "".join(sections[name] for name in EXAMPLES))


def write_fixup_table():
    columns = {}
    for name in fixup_table.kernel_names():
        say(f"{name}: running every case")
        kernel = kernels.listed()[name]
        with Guest(kernel, guest_files(kernel)) as guest:
            stock = check(guest, *(case for case in case_names()
                                   if kernel.machine.has_case(case) and case not in kernel.warns))
            guest.run(insmod_unlimited())
            columns[name] = fixup_table.column(stock, read(guest, "state"))
    fixup_table.write(columns)


def draw_compiler():
    say("6.12: profiling cc1")
    with Guest(kernels.listed()["6.12"]) as guest:
        compiler.prepare(guest)
        before = compiler.profile(guest)
        guest.run(insmod())
        after = compiler.profile_with_tables(guest)
    flame_graph.draw([("Stock kernel", *before), ("After modprobe callchain_fix", *after)],
                     CHECKOUT / "docs/cc1.png")


def draw_sqlite():
    def profile():
        guest.run(PROGRAMS["sqlite3"].under(f"{RECORD} -g -e cpu-clock:u -F 500") + " >/dev/null")
        return named_stacks(guest)

    say("6.12: profiling sqlite3")
    with Guest(kernels.listed()["6.12"]) as guest:
        guest.run(PREPARE)
        before = profile()
        guest.run(insmod_unlimited(unwind_tables=0))
        after = profile()
    flame_graph.draw([("Stock kernel", "perf record -g of Debian's sqlite3, on Linux 6.12", before),
                      ("With frameless", "unwind_tables=0 scan_limit=100", after)],
                     CHECKOUT / "docs/sqlite3.png")


if __name__ == "__main__":
    try:
        write_stacks()
        write_fixup_table()
        draw_compiler()
        draw_sqlite()
    except RigError as error:
        sys.exit(str(error))
