"""`make figures`: the manual's flame graphs, page of stacks and table of fixups, from guests."""

import re
import sys
import tempfile
from collections import Counter
from itertools import zip_longest
from pathlib import Path

from rig import fixup_table, kernels, redis
from rig.cache import CHECKOUT, RigError, run, say
from rig.debian_programs import PREPARE, PROGRAMS
from rig.guest import Guest
from rig.module import case_names, check, guest_files, insmod_unlimited, read
from rig.profile import RECORD, bpftrace, perf_script

FLAME_GRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SAMPLES = 2000
SQLITE_TITLE = "perf record -g of Debian's sqlite3, which has no frame pointers, on Linux 6.12"
REDIS_TITLE = ("redis on Linux 5.10 under a second tracer's return probes, "
               "whose trampolines are blue")
TRAMPOLINES = ["kretprobe_trampoline", "0x7fffffffe000"]
SECOND_TRACER = f"""
    kretprobe:ksys_write, kretprobe:ksys_read, uretprobe:{redis.SERVER}:aeProcessEvents,
    uretprobe:{redis.SERVER}:readQueryFromClient, uretprobe:{redis.SERVER}:beforeSleep {{
        @returns = count(); }}"""
PROFILER = f"""
    profile:hz:199 /comm == "redis-server" && @taken < {SAMPLES}/ {{
        printf("%s%s", kstack, ustack); @taken++; if (@taken == {SAMPLES}) {{ time("done"); }} }}"""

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
            guest.run(insmod_unlimited(frameless=int("frameless" in cases)))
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
            guest.run(insmod_unlimited(frameless=1))
            columns[name] = fixup_table.column(stock, read(guest, "state"))
    fixup_table.write(columns)


def folded_profile(guest, title):
    with bpftrace(guest, PROFILER, until="done") as stacks:
        pass
    return Counter(";".join([title, *reversed(stack)]) for stack in stacks)


def profile_redis():
    kernel = kernels.listed()["5.10"]
    say(f"{kernel.name}: profiling redis")
    with (Guest(kernel) as guest, redis.serving(guest), bpftrace(guest, SECOND_TRACER),
          guest.background(redis.LOAD)):
        profile = folded_profile(guest, "1. stock kernel")
        guest.run(insmod_unlimited())
        profile += folded_profile(guest, "2. with callchain_fix")
    return profile


def profile_sqlite():
    def folded(title):
        guest.run(PROGRAMS["sqlite3"].under(f"{RECORD} -g -e cpu-clock:u -F 500") + " >/dev/null")
        samples = filter(str.strip, perf_script(guest, "-F ip,sym,dso").split("\n\n"))
        # A stripped file stands in for its functions.
        stacks = ([f"[{Path(file).name.strip('[]')}]" if name == "[unknown]" else name
                   for name, file in re.findall(r"\w+ (.*) \((.*)\)", text)] for text in samples)
        return Counter(";".join([title, *reversed(stack)]) for stack in stacks)

    say("6.12: profiling sqlite3")
    with Guest(kernels.listed()["6.12"]) as guest:
        guest.run(PREPARE)
        profile = folded("1. stock kernel")
        guest.run(insmod_unlimited(frameless=1))
        return profile + folded("2. with frameless")


def draw(profile, title, name):
    with tempfile.TemporaryDirectory() as work:
        Path(work, "folded").write_text(
            "".join(f"{stack} {count}\n" for stack, count in profile.items()))
        Path(work, "palette.map").write_text(
            "".join(f"{frame}->rgb(110,170,255)\n" for frame in TRAMPOLINES))
        run("bash", "-o", "pipefail", "-c",
            'perl "$0" --cp --hash --width 1400 --minwidth 3 --title "$1" folded'
            ' | rsvg-convert -o "$2"', FLAME_GRAPH, title, CHECKOUT / "docs" / name, cwd=work)


if __name__ == "__main__":
    try:
        write_stacks()
        write_fixup_table()
        draw(profile_redis(), REDIS_TITLE, "redis.png")
        draw(profile_sqlite(), SQLITE_TITLE, "sqlite3.png")
    except RigError as error:
        sys.exit(str(error))
