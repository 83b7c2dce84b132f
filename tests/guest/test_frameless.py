"""frameless, on Debian's own programs and in the module's other tests."""

import json
import re
from collections import Counter

import pytest

from rig import dwarf
from rig.cost import Row, measure
from rig.debian_programs import ENDLESS, NODE, PREPARE, PROGRAMS
from rig.faults import large_blocks, sabotage
from rig.module import (CLI, OPTIONAL_CASE, PARAMETERS, cases_of, check, insmod_scanning,
                        insmod_unlimited, no_walk_differs, read, switch, verdict)
from rig.profile import RECORD, bpftrace, perf_script
from rig.subjects import is_subsequence

FORGED_CODE = 0x10000000
# Under the shares in docs/figures.md by no more than a few hundred samples can vary.
WHOLE = {"sqlite3": 0.96, "python3": 0.89, "git": 0.97, "xz": 0.98, "nginx": 0.93}
USER_CASES = "uretprobe", "frameless", "uprobe", "signal", "stack_dump", OPTIONAL_CASE


def step(guest, program, steps):
    outcome = guest.attempt(program.stepped(steps))
    assert outcome.status == 0, outcome.stderr[-2000:]
    print(*re.findall("^(?:false|loss|gap).*", outcome.stderr, re.M)[:5], sep="\n")
    return Counter(json.loads(outcome.stdout))


def exact_share(totals):
    return totals["exact"] / totals.total()


def frames(guest, *arguments):
    return [stack for _, stack in measure(guest, [Row("", words) for words in arguments])]


@pytest.mark.kernels("6.12")
def test_debians_programs_at_each_step(guest, record_property):
    guest.run(PREPARE)
    stock = json.loads(guest.run(f"{PROGRAMS['sqlite3'].stepped(20)} 2>/dev/null"))
    guest.run(insmod_scanning(frameless=1))
    loaded = {name: step(guest, program, 200) for name, program in PROGRAMS.items()}
    record_property("figures", "\n".join(f"{name}: {dict(totals)}" for name, totals
                                         in {"sqlite3, stock": stock, **loaded}.items()))
    assert exact_share(Counter(stock)) < 0.1
    for name, totals in loaded.items():
        assert exact_share(totals) >= 0.99 and totals.total() > 5000, name
        assert totals["false"] == 0, name


@pytest.mark.kernels("6.1")
@pytest.mark.parametrize("name", PROGRAMS)
def test_perf_agrees_with_dwarf(guest, name, record_property):
    guest.run(PREPARE)
    guest.run(insmod_scanning(frameless=1))
    guest.run(f"exec >/dev/null; {PROGRAMS[name].under(dwarf.TWIN_RECORD)}")
    samples = list(dwarf.user_samples(guest))
    timed = [sample for sample in samples if sample.event == dwarf.TIMED]
    whole, pairs = dwarf.count_whole(timed), dwarf.paired_callers(samples)
    equal = sum(ours == true for ours, true in pairs)
    cut = sum(ours != true and ours == true[:len(ours)] for ours, true in pairs)
    record_property("figures", f"whole: {whole} of {len(timed)}; "
                               f"equal to DWARF: {equal} of {len(pairs)}, and {cut} cut")
    assert [pair for pair in pairs if not is_subsequence(*pair)] == []
    assert whole >= WHOLE[name] * len(timed) and equal >= WHOLE[name] * len(pairs) > 30


@pytest.mark.kernels("7.3")
def test_bpftrace_gets_the_stacks_of_perf(guest):
    guest.run(insmod_scanning(frameless=1))
    with bpftrace(guest, """tracepoint:syscalls:sys_enter_write /comm == "sqlite3"/ {
                                printf("%s", ustack(raw)); }""") as stacks:
        guest.run(f"{RECORD} -g --user-callchains -e syscalls:sys_enter_write "
                  "sqlite3 :memory: 'select 1' .databases .show")
    by_perf = [re.findall(r"^\.{5} +\d+: 0000(\w+)$", record, re.M) for record in perf_script(
        guest, "--dump-raw-trace -F ip -G").split("PERF_RECORD_SAMPLE(")[1:]]
    assert [[int(ip, 16) for ip in stack] for stack in stacks] == [
        [int(ip, 16) for ip in stack] for stack in by_perf]
    assert min(map(len, stacks)) > 5


@pytest.mark.parametrize("program, steps", [
    pytest.param(ENDLESS, 50, id="endless", marks=pytest.mark.kernels("5.10", "7.3")),
    pytest.param(NODE, 1000, id="node", marks=pytest.mark.kernels("6.1"))])
def test_frame_pointers_lose_no_frame(guest, program, steps, record_property):
    guest.run(f"{insmod_unlimited()}; {PREPARE if program is NODE else ''}")
    totals = step(guest, program, steps)
    record_property("figures", str(dict(totals)))
    assert totals["loss"] == 0 and totals["exact"] > 1000
    # V8 pops return addresses and pushes them again, and the oracle then forgets those calls.
    assert totals["false"] == totals["gap"] == 0 or program is NODE


@pytest.mark.kernels("amd64")
@pytest.mark.slow_on("5.10", "legacy", "7.3")
def test_other_user_stacks_stay_right(guest):
    cases = [case for case in cases_of(CLI) if case.startswith(USER_CASES)]
    guest.run(insmod_scanning(frameless=1))
    assert {name: case for name, case in check(guest, *cases).items()
            if case["result"] != "right"} == {}


@pytest.mark.kernels("7.3", "legacy")
def test_fast_unwind_changes_no_frameless_stack(guest):
    rows = [f"perf user {shape}" for shape in
            ("frameless 30", "frameless 30 12", "maze 0 127", "calls 30")]
    guest.run(insmod_scanning(frameless=1))
    whole, cut, longest, _ = fast = frames(guest, *rows)
    switch(guest, fast_unwind=0)
    assert frames(guest, *rows) == fast
    assert (len(whole), len(longest), cut) == (30, 127, whole[:12])


@pytest.mark.kernels("7.3")
def test_spent_budget_ends_the_stack(guest):
    guest.run(insmod_scanning(frameless=1))
    longest, starved = frames(guest, "perf user maze 0 127", "perf user maze 1 127")
    assert starved == longest[:len(starved)] != longest
    assert read(guest, "gave_up")["frameless"] > 50


@pytest.mark.kernels("7.3")
def test_dry_run_finds_no_difference_in_python(guest):
    guest.run(f"""
        {insmod_scanning(frameless=1, dry_run=1)}
        {RECORD} -g -e page-faults/period=1/ python3 -B -c 'import collections, re'""")
    assert no_walk_differs(guest)
    assert read(guest, "repaired")["frameless"] > 500


@pytest.mark.kernels("5.10", "7.3")
def test_rule_of_rewritten_code_is_not_used(guest):
    guest.run(insmod_scanning(frameless=1))
    before, after = ([int(frame, 16) - FORGED_CODE for frame in stack[1:]] for stack in
                     frames(guest, "perf user patched 1000", "perf user patched 80"))
    assert (before, after) == ([8, 40], [8, 72])


@pytest.mark.kernels("7.3")
def test_without_memory_it_is_refused_alone(guest):
    guest.run(f"{insmod_scanning()}; {sabotage('kvmalloc_node', 0, nth=2)}")
    guest.attempt(f"echo 1 >{PARAMETERS}/frameless")
    assert (read(guest, "state")["frameless"], read(guest, "reason")["frameless"]) == (
        "unsupported", "its cache cannot be allocated (-ENOMEM)")
    assert verdict(guest, "frameless") == "right"
    guest.run(f"rmmod saboteur; echo 1 >{PARAMETERS}/frameless")
    assert verdict(guest, OPTIONAL_CASE) == "right"
    # Each CPU's workspace, and what frameless has added to it.
    guest.run("rmmod callchain_fix")
    assert large_blocks(guest, f"{insmod_scanning(frameless=1)}; rmmod callchain_fix") == (4, 0)
