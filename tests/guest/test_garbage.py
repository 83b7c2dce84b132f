"""A chain ends where the kernel's turns into garbage: at no user address, or in a loop."""

import re

import pytest

from rig.module import SCANS_ALONE, await_tables, insmod_unlimited, switch
from rig.profile import RECORD, perf_script
from rig.subjects import install, labelled, named

LIMIT = 127
MINUS_ONE = (1 << 64) - 1
LEVELS = [f"level_{level}" for level in range(5)] + ["main"]
NOT_USER_CODE = {
    "forged": [0, 1, 4095, MINUS_ONE, 0xffffffff81000000, 0xffff888000001000, 1 << 63, 1 << 47],
    "forged32": [0, 1, 4095, 0xffffffff, 0xfffff000],
}
# From one record back to another: loops of one, two and three.
LOOPS = [(0, 0), (2, 2), (1, 0), (2, 1), (2, 0), (3, 1)]
POLICIES = {"default": {}, "user_caller": SCANS_ALONE,
            "frameless-alone": {"frameless": 1, "user_caller": 0},
            "tables-alone": {"unwind_tables": 1, "user_caller": 0}}

on_stock_kernels = pytest.mark.kernels("5.10", "6.1", "6.12", "7.3")
either_width = pytest.mark.parametrize("program", NOT_USER_CODE)
# frameless leaves 32-bit processes to user_caller.
each_policy = pytest.mark.parametrize("program, policy", [
    (program, policy) for program in NOT_USER_CODE for policy in POLICIES
    if (program, policy) != ("forged32", "frameless-alone")])


def bad_addresses(program):
    return {f"{record}={address:x}": (record, address)
            for record in (0, 2) for address in NOT_USER_CODE[program]}


def loops():
    return {f"{record}:{target}": (record, target) for record, target in LOOPS}


def forge(guest, program, forgeries):
    """Two stacks for each forgery."""
    install(guest, program)
    printed = labelled(guest.run(f"{program} {' '.join(forgeries)}"))
    return {forgery: [named(guest, program, stack) for stack in printed[forgery]]
            for forgery in forgeries}


@on_stock_kernels
@either_width
def test_stock_gives_the_garbage_and_keeps_it_without_user_caller(guest, program):
    forgeries = bad_addresses(program) | loops()
    stock = forge(guest, program, forgeries)
    for forgery, (record, address) in bad_addresses(program).items():
        assert stock[forgery][0][:6] == [*LEVELS[:record + 1], hex(address), *LEVELS[record + 2:]]
    for forgery, (record, target) in loops().items():
        assert stock[forgery][0] == (LEVELS[:target + 1]
                                     + LEVELS[target + 1:record + 2] * LIMIT)[:LIMIT]
    guest.run(insmod_unlimited(user_caller=0, frameless=int(program == "forged32")))
    assert forge(guest, program, forgeries) == stock


@on_stock_kernels
@pytest.mark.slow_on("5.10")
@each_policy
def test_chain_ends_before_what_cannot_be_user_code(guest, program, policy):
    guest.run(insmod_unlimited(**POLICIES[policy]))
    assert forge(guest, program, bad_addresses(program)) == {
        forgery: [LEVELS[:record + 1]] * 2
        for forgery, (record, _) in bad_addresses(program).items()}


@on_stock_kernels
@pytest.mark.slow_on("5.10")
@each_policy
def test_loop_of_records_gives_each_frame_once(guest, program, policy):
    guest.run(insmod_unlimited(**POLICIES[policy]))
    assert forge(guest, program, loops()) == {
        forgery: [LEVELS[:record + 2]] * 2 for forgery, (record, _) in loops().items()}


@on_stock_kernels
@pytest.mark.parametrize("fast_unwind", [0, 1])
def test_loop_in_a_table_gives_each_frame_once(guest, fast_unwind):
    install(guest, "own-caller")
    guest.run(f"{insmod_unlimited(fast_unwind=fast_unwind)}; own-caller")
    await_tables(guest)
    assert [named(guest, "own-caller", stack)
            for stack in labelled(guest.run("own-caller"))["loop"]] == [["leaf", "liar"]] * 2


def user_stacks(guest, command):
    guest.run(f"{RECORD} -g --user-callchains -e cpu-clock:u -F 100 {command}")
    records = perf_script(guest, "--dump-raw-trace -F ip -G").split("PERF_RECORD_SAMPLE(")[1:]
    # The first word marks the user's part.
    return [[int(word, 16) for word in re.findall(r"^\.{5} +\d+: (\w+)$", record, re.M)[1:]]
            for record in records]


def loops_to_the_limit(stack):
    return len(stack) == LIMIT and len(set(stack[LIMIT // 2:])) <= 3


def holds_minus_one(stack):
    return MINUS_ONE in stack


# The loop lies under the callbacks of the event loop, not under a script's top level.
NODE = """node -e '
    const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);
    setImmediate(() => { for (const end = Date.now() + 2000; Date.now() < end;) fib(20) })'"""
PHP = """/usr/bin/php[0-9]* -n -r '
    function fib($n) { return $n < 2 ? $n : fib($n - 1) + fib($n - 2); }
    for ($end = microtime(true) + 3; microtime(true) < $end;) {
        $words = array_map("strval", range(fib(12), 400)); sort($words); md5(implode($words));
    }'"""


@pytest.mark.kernels("6.1")
@pytest.mark.parametrize("command, is_garbage", [
    pytest.param(NODE, loops_to_the_limit, id="node"),
    pytest.param(PHP, holds_minus_one, id="php")])
def test_real_programs_have_no_garbage(guest, command, is_garbage, record_property):
    def count():
        stacks = user_stacks(guest, command)
        return sum(map(is_garbage, stacks)), len(stacks)

    counts = {"stock": count()}
    guest.run(insmod_unlimited(**SCANS_ALONE))
    counts["user_caller"] = count()
    switch(guest, frameless=1, unwind_tables=1)
    counts["default"] = count()
    record_property("figures", ", ".join(f"{name}: {bad} of {stacks}"
                                         for name, (bad, stacks) in counts.items()))
    assert counts["stock"][0] >= 5 and all(stacks > 50 for _, stacks in counts.values())
    assert counts["user_caller"][0] == counts["default"][0] == 0
