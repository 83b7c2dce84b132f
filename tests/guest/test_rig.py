"""The rig must notice a guest that goes wrong, and keep the host out of its results."""

import os

import pytest

from rig.cache import RigError
from rig.debian import run_in_root
from rig.tools import tools_root

pytestmark = pytest.mark.kernels("5.10")


@pytest.mark.parametrize("script, complaint", [
    ("echo '<3>BUG: a test of the rig' >/dev/kmsg", "the kernel complained"),
    ("echo b >/proc/sysrq-trigger", "the guest died"),
])
def test_trouble_fails_the_run(guest, script, complaint):
    with pytest.raises(RigError, match=complaint):
        guest.run(script)
    guest.console.unlink()


def test_perf_cannot_take_a_process_of_the_host_for_a_guests(kernel, tmp_path):
    seen = run_in_root(tools_root(), "ls /proc", {"/work": tmp_path}).split()
    assert "self" in seen and str(os.getpid()) not in seen
