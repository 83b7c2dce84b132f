"""Each fixup on its own: what it changes, what it counts, and what it must leave alone."""

import pytest

from rig.module import TRACING, check, insmod, only, read, set_max_stack, switch, total, verdict
from rig.profile import RECORD, kernel_stacks


def on(kernels, *values):
    return pytest.param(*values, marks=pytest.mark.kernels(*kernels.split()))


@pytest.mark.parametrize("fixup, case", [
    on("5.10", "duplicate_top", "tracepoint"),
    on("5.10 7.3 fp", "jit_frames", "jit_socket_filter"),
    on("5.10 7.3 fp", "uretprobe", "uretprobe_tail_call"),
    on("5.10 ubuntu-like", "kretprobe", "kretprobe_handler"),
    on("7.3 fp", "kretprobe", "graph_after_kretprobe"),
    on("5.10 7.3", "probe_frames", "kprobe_optimised"),
    on("5.10 7.3 fp", "fexit_repeat", "fexit_pending"),
    on("5.10", "syscall_stack", "syscall_enter"),
    on("fp", "kernel_caller", "kprobe_entry"),
    on("7.3 legacy", "user_regs", "user_regs"),
    on("7.3", "user_caller", "frameless"),
    on("7.3", "signal_frames", "signal"),
    on("7.3", "uprobe_step", "uprobes_page_trampoline"),
    on("7.3", "stack_dump", "stack_dump"),
    on("5.10 7.3", "frameless", "no_frame_pointers"),
    on("arm64", "duplicate_top", "tracepoint"),
    on("arm64 i386", "jit_frames", "jit_socket_filter"),
    on("arm64 i386", "kernel_caller", "kprobe_entry"),
    on("6.1-arm64", "kernel_caller", "jit_classic_helper"),
    on("i386", "jit_frames", "raw_tracepoint"),
    on("arm64", "probe_frames", "ftrace_trampoline"),
    on("arm64", "user_caller", "frameless"),
    on("6.1-arm64", "uretprobe", "uretprobe_tail_call"),
    on("6.1-arm64", "signal_frames", "signal"),
    on("6.1-arm64", "syscall_stack", "syscall_enter"),
    on("5.10-arm64", "kretprobe", "kretprobe_handler"),
    on("7.3-arm64", "fexit_repeat", "fexit_pending"),
])
def test_fixup_alone_repairs_and_counts(guest, fixup, case):
    guest.run(insmod(**{fixup: 0}))
    assert fixup in check(guest, case)[case]["repaired_by"]
    before = read(guest, "repaired")
    assert before[fixup] == 0

    switch(guest, **only(fixup))
    for dry_run, expected in ((1, "wrong"), (0, "right")):
        switch(guest, dry_run=dry_run)
        assert verdict(guest, case) == expected
        after = read(guest, "repaired")
        assert [name for name in after if after[name] > before[name]] == [fixup]
        before = after


@pytest.mark.kernels("legacy")
def test_sched_switch_goes_from_empty_to_whole(guest):
    def answer():
        return check(guest, "sched_switch")["sched_switch"]

    stock = answer()
    assert (stock["source"], stock["seen"]) == ("bpf_get_stack", [])
    assert stock["wrong_stacks"] == 2, "both helpers, but not perf"

    guest.run(insmod(**only("kernel_ip")))
    assert answer()["seen"] == stock["true"][:1]
    assert read(guest, "repaired")["kernel_ip"] > 0

    switch(guest, jit_frames=1)
    whole = answer()
    assert (whole["result"], whole["stacks"]) == ("right", 3)


def test_unmatched_trampoline_is_counted(guest):
    guest.run(insmod())
    assert verdict(guest, "uretprobe_nested") == "right"
    assert read(guest, "gave_up")["uretprobe"] == 0
    assert verdict(guest, "uretprobe_unmatched") == "right"
    # One stack from perf and one from each helper.
    assert read(guest, "gave_up")["uretprobe"] == 3


def test_stacks_are_counted_while_a_fixup_is_on(guest):
    guest.run(insmod(**only("duplicate_top")))
    assert total(guest, "stacks") == 0
    verdict(guest, "uretprobe_nested")
    assert total(guest, "stacks") == 3
    switch(guest, duplicate_top=0)
    verdict(guest, "uretprobe_nested")
    assert total(guest, "stacks") == 3


def stacks_in_recursion(guest, event):
    guest.run(f"{RECORD} -g -e {event} -- sh -c 'echo 4 >/sys/module/recursion/parameters/depth'")
    return [stack for stack in kernel_stacks(guest) if "set_depth" in stack]


@pytest.mark.kernels("5.10", "6.1", "6.12", "7.3", "fp")
@pytest.mark.slow_on("5.10")
def test_real_recursion_is_kept(guest):
    guest.run(f"insmod bin/recursion.ko; {insmod()}")
    stacks = stacks_in_recursion(guest, "sched:sched_switch")
    assert stacks
    for stack in stacks:
        assert (stack.count("__schedule"), stack.count("recurse")) == (1, 4), stack


@pytest.mark.kernels("6.12", "7.3", "fp")
@pytest.mark.parametrize("place, depths", [("recurse", [1, 2, 3, 4]),
                                           ("recurse%return", [3, 2, 1, 0])])
@pytest.mark.slow_on("7.3")
def test_fprobe_event_has_each_frame_once(guest, kernel, place, depths):
    def seen_depths():
        return [stack.index("set_depth") for stack in stacks_in_recursion(guest, "fprobes:test")]

    guest.run(f"insmod bin/recursion.ko; echo 'f:test {place}' >{TRACING}/dynamic_events")
    try:
        stock = seen_depths()
        guest.run(insmod())
        assert seen_depths() == depths
        stock_is_wrong = kernel.name == "7.3" or (kernel.name, place) == ("fp", "recurse")
        assert (stock != depths) == stock_is_wrong, stock
    finally:
        guest.run(f"echo >{TRACING}/dynamic_events")


@pytest.mark.kernels("legacy")
@pytest.mark.parametrize("limit", [1, 2, 3])
def test_max_stack_is_never_exceeded(guest, kernel, limit):
    """KASAN watches the buffers, and check compares the length."""
    guest.run(insmod())
    set_max_stack(guest, limit)
    try:
        found = check(guest, "sched_switch", "jit_nested", "jit_classic_helper",
                      "uretprobe_nested", "uretprobe_recursive_32")
        assert {case["result"] for case in found.values()} == {"right"}, found
    finally:
        set_max_stack(guest, 127)
