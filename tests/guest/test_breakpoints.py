"""On arm64 an interrupt that is pending after a kernel breakpoint makes it hit again."""

import pytest

from rig.module import await_tables, insmod_unlimited

pytestmark = pytest.mark.kernels("arm64")

CHILDREN = 100


def test_a_sample_does_not_repeat_its_breakpoint(guest, record_property):
    def hits():
        return int(guest.run(f"""
            fork-hits $(grep -w calculate_sigpending /proc/kallsyms | cut -d' ' -f1) {CHILDREN}"""))

    stock = hits()
    guest.run(insmod_unlimited())
    hits()
    await_tables(guest)
    loaded = hits()
    record_property("figures", f"{CHILDREN} children: {stock} hits stock, {loaded} loaded")
    # The tick can come during a sample too.
    assert CHILDREN <= stock < 2 * CHILDREN and CHILDREN <= loaded < 2 * CHILDREN
