# SPDX-License-Identifier: GPL-2.0-only
"""What dkms.conf says to the other architectures' kernels."""

import pytest

from rig.system import dkms_verdict

pytestmark = pytest.mark.kernels("i386", "arm64")


def test_dkms_accepts_the_kernel(kernel):
    assert (kernel.headers / ".config").exists()
    assert dkms_verdict(kernel.release, kernel.headers) == "builds\n"


@pytest.mark.kernels("6.1-arm64")
@pytest.mark.parametrize("replacement, why", [
    ("", "it lacks CONFIG_VMAP_STACK"), ("CONFIG_CFI_CLANG=y", "it has CONFIG_CFI_CLANG"),
    ("CONFIG_ARM64_BTI_KERNEL=y", "it has CONFIG_ARM64_BTI_KERNEL")])
def test_dkms_skips_an_unfit_kernel(kernel, tmp_path, replacement, why):
    config = (kernel.headers / ".config").read_text()
    (tmp_path / ".config").write_text(config.replace("\nCONFIG_VMAP_STACK=y", f"\n{replacement}"))
    assert dkms_verdict(kernel.release, tmp_path) == (
        f"callchain_fix skips kernel {kernel.release}, because {why}.\nexcluded\n")
