"""Every case, and timer samples of the kernel, under each processor's mitigations."""

import re
import tomllib
from collections import Counter

import pytest

from rig.brought import NAME as BROUGHT
from rig.kernels import KERNELS_DIR
from rig.module import SYSFS, case_names, check, insmod_unlimited, no_walk_differs, switch
from rig.profile import RECORD, STACK_BOTTOM, kernel_stacks

PROCESSORS = tomllib.loads((KERNELS_DIR / "processors.toml").read_text())
BUSY = "dd if=/dev/zero of=/dev/null bs=1 count=100000 status=none"
SAMPLES = 1000


def profile(guest):
    stacks = []
    while len(stacks) < SAMPLES:
        guest.run(f"{RECORD} -g -e cpu-clock:k -c 500000 -- {BUSY}")
        stacks += filter(None, kernel_stacks(guest))
    return stacks


def assert_refused_for_ftrace(guest):
    assert "this kernel's ftrace crashes" in guest.log
    assert "crashes when ftrace is used" in guest.attempt("callchain-fix check fentry").stderr


@pytest.mark.kernels("rhel-like")
def test_ftrace_that_would_crash_is_left_alone(guest):
    skylake = PROCESSORS["skylake"]
    guest.reboot(f"{skylake['options']} unrelocated_ftrace=1", skylake["cpu"])
    assert guest.attempt(insmod_unlimited()).status
    assert_refused_for_ftrace(guest)


@pytest.mark.kernels("amd64")
@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[pytest.mark.kernels(*entry["kernels"], BROUGHT),
                              pytest.mark.slow_on("5.10", "7.3")])
    for name, entry in PROCESSORS.items()])
def test_processor(guest, kernel, name, record_property):
    entry = PROCESSORS[name]
    guest.reboot(entry.get("options", ""), entry.get("cpu"))
    is_on = entry["shows"].lower() in guest.attempt(f"cat {entry['file']}").stdout.lower()
    if kernel.name == BROUGHT and not is_on:
        pytest.skip("the kernel does not offer this mitigation or mode")
    assert is_on

    if kernel.name == BROUGHT and guest.attempt(insmod_unlimited()).status:
        assert_refused_for_ftrace(guest)
        pytest.skip("the module refuses to load, as ftrace would crash this kernel")
    guest.run(f"test -d {SYSFS} || {insmod_unlimited()}")
    answers = check(guest, *case_names())
    assert [answer for answer in answers.values() if answer["result"] == "wrong"] == []
    skipped = [case for case, answer in answers.items() if answer["result"] == "skipped"]
    if kernel.name != BROUGHT:
        assert [case for case in skipped if not kernel.lacks(case)] == (
            ["kprobe_optimised"] if kernel.name in entry.get("no_optprobes", []) else [])

    stacks = profile(guest)
    cut = [stack for stack in stacks if not STACK_BOTTOM.match(stack[-1])]
    ends = Counter(stack[-1] for stack in cut)
    in_thunk = [stack for stack in stacks if re.match(entry.get("thunk", ""), stack[0])]
    record_property("figures", f"{len(answers) - len(skipped)} cases right; {len(cut)} of "
                               f"{len(stacks)} samples cut, at {dict(ends)}")
    assert in_thunk and len(cut) <= len(stacks) / 200, cut[:10]
    switch(guest, dry_run=1)
    profile(guest)
    assert no_walk_differs(guest)
