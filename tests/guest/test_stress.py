"""A short run of `make stress`."""

import pytest

from rig.cache import run
from rig.module import set_max_stack
from rig.stress import SOURCES, boot_options, stress_round


@pytest.mark.slow_on("5.10", "6.1-i386")
def test_short_stress(guest, kernel):
    guest.reboot(boot_options(kernel))
    totals = stress_round(guest, seed=1, max_stack=127, loads=2, toggles=20, stacks=2000,
                          of_each_source=100)
    assert totals["compared"] > 100 and totals["mismatched"] == 0
    assert all(totals[name] for name in (*SOURCES, "uretprobe", "user_caller", "unwind_tables"))
    assert all(totals[name] for name in ("made", "evicted", "refused/malformed", "forged_stacks"))
    assert totals["refused/file_system"] or not kernel.has("FUSE_FS")
    assert totals["frameless"] or "frameless" in kernel.machine.idle_fixups
    # The kernel refuses this while anything of the round still holds an event.
    set_max_stack(guest, 127)


@pytest.mark.kernels("legacy")
def test_sanitizers_watch_the_module(kernel):
    calls = run("nm", "--undefined-only", kernel.module)
    for check in ("__asan_load8", "__ubsan_handle_out_of_bounds", "__ubsan_handle_shift_out_of"):
        assert check in calls
