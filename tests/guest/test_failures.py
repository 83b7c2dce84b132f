"""What the module does when the kernel fails it, or is not what it expects."""

import pytest

from rig.cache import run
from rig.faults import LOADING_STEPS, fail_each_call, large_blocks, sabotage
from rig.module import (all_wrapped, check, hooked, insmod, only, read, set_max_stack, switch,
                        total, verdict)
from rig.profile import RECORD, kernel_stacks

pytestmark = pytest.mark.kernels("5.10", "7.3")

KERNEL_WALK_FIXUPS = ["kernel_ip", "duplicate_top", "jit_frames", "kretprobe", "probe_frames",
                      "fexit_repeat"]


def unsupported(guest):
    reasons = read(guest, "reason")
    return {name: reasons[name] for name, state in read(guest, "state").items()
            if state == "unsupported"}


@pytest.mark.slow_on("5.10")
@pytest.mark.parametrize("step", LOADING_STEPS)
def test_failed_step_of_loading_leaves_nothing(guest, step):
    *single, (loaded, _) = outcomes = fail_each_call(guest, step)
    assert single and not loaded
    for loaded, log in outcomes:
        assert any("-ENOMEM" in line or "cannot allocate" in line for line in log), log
    # One hook's failure stops only its own fixups, and so does that of a CPU's two caches.
    is_hook = "ftrace" in step or "perf" in step
    caches = 4 * (step == "kvmalloc_node")
    assert [loaded for loaded, _ in single] == [is_hook] * (len(single) - caches) + [True] * caches
    if is_hook:
        assert len(single) == len(all_wrapped(guest.kernel))


@pytest.mark.slow_on("5.10")
def test_memory_is_given_back(guest):
    """Each of two CPUs takes three blocks, and the second allocation fails the first time."""
    guest.run(sabotage("kvmalloc_node", 0, nth=2))
    assert large_blocks(guest, f"! {insmod()}") == (1, 0)
    assert large_blocks(guest, f"{insmod()}; rmmod callchain_fix") == (6, 0)


@pytest.mark.slow_on("5.10", "7.3")
def test_text_stays_if_a_hook_cannot_be_removed(guest):
    guest.run(f"""
        {insmod()}; {sabotage("unregister_ftrace_function", -19)}
        rmmod callchain_fix &
        until busybox dmesg | grep 'stays in memory'; do sleep 0.2; done""")
    assert "cannot detach from perf_callchain_user (-ENODEV)" in guest.log
    assert verdict(guest, "uretprobe_tail_call") == "wrong"
    assert all_wrapped(guest.kernel) <= hooked(guest)
    assert guest.run("cat /sys/module/callchain_fix/initstate") == "going\n"
    guest.reboot()


@pytest.mark.parametrize("function, fixups", [
    ("get_perf_callchain", ["syscall_stack"]),
    ("perf_callchain_kernel", KERNEL_WALK_FIXUPS),
    ("perf_callchain_user", ["uretprobe", "user_caller", "signal_frames", "uprobe_step",
                             "frameless", "unwind_tables"]),
    ("perf_get_regs_user", ["user_regs"]),
])
def test_hook_that_never_fires_is_refused(guest, kernel, function, fixups):
    """To the module, a function that perf has inlined is one that perf does not call."""
    bystander = "__x64_sys_swapon"
    (guest.work / "misled.ko").write_bytes(kernel.module.read_bytes().replace(
        f"\0{function}\0".encode(), f"\0{bystander}".encode().ljust(len(function) + 2, b"\0")))
    guest.run("insmod /work/misled.ko")
    reason = f"{bystander} is not called when perf takes a sample; it may have been inlined"
    assert unsupported(guest) == {name: f"{reason} (-ENODATA)" for name in fixups}
    assert hooked(guest) == all_wrapped(kernel) - {function}
    assert verdict(guest, "stack_dump_32") == "right"


def test_walk_that_differs_from_the_kernels_is_refused(guest):
    guest.run(f"{sabotage('__kernel_text_address', 0)}; {insmod()}")
    reason = "perf_callchain_kernel gives another stack than the module's own walk (-EBADMSG)"
    assert unsupported(guest) == {name: reason for name in KERNEL_WALK_FIXUPS}
    assert "perf_callchain_kernel" not in hooked(guest)
    assert verdict(guest, "uretprobe_tail_call") == "right"


def test_module_without_unwind_data_leaves_kernel_stacks_alone(guest, kernel):
    run("objcopy", "--rename-section=.orc_unwind=.lost", kernel.module, guest.work / "blind.ko")
    stock = check(guest, "tracepoint")
    guest.run("insmod /work/blind.ko")
    refused = unsupported(guest)
    assert set(KERNEL_WALK_FIXUPS) <= set(refused)
    assert "may lack its unwind data" in refused["jit_frames"]
    assert check(guest, "tracepoint") == stock


def test_walk_that_goes_wrong_later_is_counted(guest):
    guest.run(f"{insmod(dry_run=1, **only('jit_frames'))}; {sabotage('__kernel_text_address', 0)}")
    check(guest, "tracepoint")
    assert total(guest, "compared") >= total(guest, "mismatched") > 0


def test_self_test_works_with_no_room_for_frames(guest):
    guest.run(insmod(**only()))
    set_max_stack(guest, 0)
    switch(guest, jit_frames=1, uretprobe=1)
    set_max_stack(guest, 127)
    assert unsupported(guest) == {}
    assert verdict(guest, "uretprobe_tail_call") == "right"


def test_self_test_spoils_no_other_profile(guest):
    guest.run(f"{RECORD} -g --user-regs=bx,bp -e context-switches/period=1/ -- {insmod()}")
    stacks = kernel_stacks(guest)
    assert any("be_sampled" in stack or "self_test" in stack for stack in stacks)
    assert all(len(stack) >= 2 for stack in stacks), stacks
