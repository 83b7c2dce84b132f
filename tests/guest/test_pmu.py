# SPDX-License-Identifier: GPL-2.0-only
"""Samples from the PMU, which QEMU emulates only for arm64."""

from collections import Counter

import pytest

from rig.cache import run
from rig.module import insmod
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
    guest.run(insmod())
    loaded = callers()
    record_property("figures", f"stock: {stock}\nloaded: {loaded}")
    for leaf, caller in CALLS.items():
        assert stock[leaf] and caller not in stock[leaf]
        assert list(loaded[leaf]) == [caller]
