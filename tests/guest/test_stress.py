"""A short run of `make stress`."""

from rig.module import set_max_stack
from rig.stress import SOURCES, boot_options, stress_round


def test_short_stress(guest, kernel):
    guest.reboot(boot_options(kernel))
    totals = stress_round(guest, seed=1, max_stack=127, loads=2, toggles=20, stacks=2000,
                          of_each_source=100)
    assert totals["compared"] > 100 and totals["mismatched"] == 0
    assert all(totals[name] for name in (*SOURCES, "uretprobe", "user_caller"))
    assert totals["frameless"] or "frameless" in kernel.machine.idle_fixups
    # The kernel refuses this while anything of the round still holds an event.
    set_max_stack(guest, 127)
