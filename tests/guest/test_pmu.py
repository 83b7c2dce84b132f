# SPDX-License-Identifier: GPL-2.0-only
"""Samples from the PMU, which QEMU emulates only for arm64, and of idle CPUs there."""

from collections import Counter

import pytest

from rig.cache import run
from rig.module import insmod_unlimited, no_walk_differs, switch
from rig.profile import KernelSymbols

pytestmark = pytest.mark.kernels("arm64")

# Neither leaf has a frame record, and in the program each has just one caller.
CALLS = {"leaf": "caller", "__arch_clear_user": "read_zero"}


def test_leaves_have_their_callers(guest, kernel, record_property):
    def callers():
        stacks = [[symbols[int(word, 16)] for word in line.split()]
                  for line in guest.run("cycles").splitlines()]
        return {leaf: Counter(stack[1] for stack in stacks if stack[0] == leaf) for leaf in CALLS}

    guest.run("cat /proc/kallsyms >/work/kallsyms")
    symbols = KernelSymbols((guest.work / "kallsyms").read_text() + run(
        kernel.machine.tool("nm"), "--defined-only", guest.work / "bin/cycles"))
    stock = callers()
    guest.run(insmod_unlimited())
    loaded = callers()
    record_property("figures", f"stock: {stock}\nloaded: {loaded}")
    for leaf, caller in CALLS.items():
        assert stock[leaf] and caller not in stock[leaf]
        assert list(loaded[leaf]) == [caller]


@pytest.mark.parametrize("cpu", [0, 1])
def test_idle_stacks_end_where_the_kernels_do(guest, cpu):
    """On 5.10, an idle task's last record has a null return address, which is signed."""
    def outermost():
        stacks = [line.split() for line in guest.run(f"cycles {cpu}").splitlines()]
        return Counter(stack[-1] for stack in stacks).most_common(1)[0][0]

    stock = outermost()
    guest.run(insmod_unlimited())
    assert outermost() == stock
    switch(guest, dry_run=1)
    outermost()
    assert no_walk_differs(guest)
