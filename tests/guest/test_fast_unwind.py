"""fast_unwind must change no frame. test_user_stacks.py shows that at every instruction."""

import pytest

from rig import redis
from rig.cost import PREPARE, ROWS, Row, measure
from rig.faults import sabotage
from rig.module import (AWAIT_TABLES, SYSFS, TRACING, check, insmod_unlimited, no_walk_differs,
                        only, read, switch, total)
from rig.profile import RECORD

STOCK = "5.10", "6.1", "6.12", "7.3"
EVENTS = "sched:sched_switch,raw_syscalls:sys_enter,net:net_dev_queue,page-faults,cpu-clock"
FORGED_CODE = 0x10000000


def frames(guest, *arguments):
    return [stack for _, stack in measure(guest, [Row("", words) for words in arguments])]


@pytest.mark.kernels(*STOCK)
@pytest.mark.slow_on("5.10")
def test_ordinary_and_forged_stacks_are_the_same(guest):
    rows = [row for row in ROWS if not row.arguments.startswith(("bpf", "none"))
            and "1,000" not in row.title]
    guest.run(f"{PREPARE}; {insmod_unlimited()}; cost perf user calls 10; {AWAIT_TABLES}")
    fast = measure(guest, rows)
    switch(guest, fast_unwind=0)
    careful = measure(guest, rows)
    guest.run(f"echo >{TRACING}/kprobe_events")
    for row, (_, one), (_, other) in zip(rows, fast, careful, strict=True):
        assert one == other and one, row.title


@pytest.mark.kernels("7.3", "legacy")
@pytest.mark.parametrize("tables", [0, 1])
def test_max_stack_cuts_the_same_stack(guest, tables):
    guest.run(f"""
        {insmod_unlimited(frameless=0, unwind_tables=tables)}
        cost perf user calls 10; {AWAIT_TABLES}""")
    limits = 8, 9, 10, 30, 31, 32
    whole, *cut = frames(guest, *(f"perf user calls 30 {limit}" for limit in (127, *limits)))
    assert len(whole) == 31
    assert cut == [whole[:limit] for limit in limits]


@pytest.mark.kernels(*STOCK)
def test_null_ends_a_chain_even_if_it_is_mapped(guest):
    plain, mapped = (f"perf user {shape} 10 127"
                     for shape in ("calls-to-null", "calls-to-mapped-null"))
    true, false = frames(guest, plain, mapped)
    assert len(true) == 10 and false == true + ["0"] * 117

    guest.run(insmod_unlimited(frameless=0))
    for fast in 0, 1:
        switch(guest, fast_unwind=fast, user_caller=1)
        assert [stack[:1] + stack[2:] for stack in frames(guest, plain, mapped)] == [true, true]
        switch(guest, user_caller=0)
        assert frames(guest, plain, mapped) == [true, false]

    switch(guest, user_caller=1, dry_run=1)
    assert frames(guest, mapped) == [false]
    frames(guest, "perf kernel udp 0", "perf user signal-lookalikes 0 127")
    assert no_walk_differs(guest)


@pytest.mark.kernels("5.10", "7.3")
def test_rewritten_code_is_read_again(guest):
    guest.run(insmod_unlimited())
    # The code changes after the cache has answered for it, or never.
    before, after = ([int(frame, 16) - FORGED_CODE for frame in stack[1:]] for stack in
                     frames(guest, "perf user patched 1000", "perf user patched 80"))
    assert (before, after) == ([8, 40], [8, 72])


@pytest.mark.kernels(*STOCK, "fp")
@pytest.mark.slow_on("5.10")
def test_dry_run_finds_no_difference_under_redis(guest, record_property):
    with redis.serving(guest), guest.background(redis.LOAD):
        guest.run(f"""
            {insmod_unlimited(dry_run=1)}
            {RECORD} -a -g -c 7 -e {EVENTS}/period=1000000/ -- \\
                bash -c 'until (($(<{SYSFS}/stacks) > 10000)); do sleep 0.5; done'""")
    record_property("figures", f"{total(guest, 'stacks')} stacks")
    assert no_walk_differs(guest)
    assert read(guest, "repaired")["unwind_tables"] > 1000


@pytest.mark.kernels("5.10")
def test_dry_run_would_find_a_difference(guest):
    """fast_unwind saves calls of this function, and 5.10 needs each tracepoint's stack repaired."""
    guest.run(insmod_unlimited(dry_run=1, fast_unwind=0))
    guest.run(sabotage("__kernel_text_address", 0))
    frames(guest, "perf kernel calls 10")
    assert total(guest, "mismatched") == 0 < read(guest, "repaired")["duplicate_top"]
    switch(guest, fast_unwind=1)
    frames(guest, "perf kernel calls 10")
    assert total(guest, "mismatched") > 0


@pytest.mark.kernels("7.3")
def test_alone_it_leaves_the_kernel_untouched(guest):
    guest.run(insmod_unlimited(**only("fast_unwind")))
    assert read(guest, "reason")["fast_unwind"] == "no active fixup walks a stack"
    check(guest, "tracepoint")
    assert total(guest, "stacks") == 0
    switch(guest, uretprobe=1)
    assert read(guest, "state")["fast_unwind"] == "active"
