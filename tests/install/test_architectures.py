# SPDX-License-Identifier: GPL-2.0-only
"""What dkms.conf says to the other architectures' kernels. DKMS itself does not cross-build."""

import pytest

from rig.cache import CHECKOUT, run

pytestmark = pytest.mark.kernels("i386", "arm64")


def verdict(release, headers):
    """What it prints, and whether DKMS would then build."""
    return run("bash", "-c", """
        kernelver=$0 kernel_source_dir=$1
        . ./dkms.conf
        [[ $0 =~ $BUILD_EXCLUSIVE_KERNEL ]] && echo builds || echo excluded
        """, release, headers, cwd=CHECKOUT)


def headers_of(kernel):
    return kernel.root / f"usr/src/linux-headers-{kernel.release}"


def test_dkms_accepts_the_kernel(kernel):
    assert (headers_of(kernel) / ".config").exists()
    assert verdict(kernel.release, headers_of(kernel)) == "builds\n"


@pytest.mark.kernels("6.1-arm64")
@pytest.mark.parametrize("replacement, why", [
    ("", "it lacks CONFIG_VMAP_STACK"), ("CONFIG_CFI_CLANG=y", "it has CONFIG_CFI_CLANG"),
    ("CONFIG_ARM64_BTI_KERNEL=y", "it has CONFIG_ARM64_BTI_KERNEL")])
def test_dkms_skips_an_unfit_kernel(kernel, tmp_path, replacement, why):
    config = (headers_of(kernel) / ".config").read_text()
    (tmp_path / ".config").write_text(config.replace("\nCONFIG_VMAP_STACK=y", f"\n{replacement}"))
    assert verdict(kernel.release, tmp_path) == (
        f"callchain_fix skips kernel {kernel.release}, because {why}.\nexcluded\n")
