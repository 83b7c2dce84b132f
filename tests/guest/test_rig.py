"""The rig must notice a guest that goes wrong."""

import pytest

from rig.cache import RigError

pytestmark = pytest.mark.kernels("5.10")


@pytest.mark.parametrize("script, complaint", [
    ("echo '<3>BUG: a test of the rig' >/dev/kmsg", "the kernel complained"),
    ("echo b >/proc/sysrq-trigger", "the guest died"),
])
def test_trouble_fails_the_run(guest, script, complaint):
    with pytest.raises(RigError, match=complaint):
        guest.run(script)
    guest.console.unlink()
