# SPDX-License-Identifier: GPL-2.0-only
"""DKMS on the other architectures: what dkms.conf says, and an installation in an arm64 guest."""

import time

import pytest

from rig.checkout import clone
from rig.module import check
from rig.system import dkms_verdict
from rig.tables import modprobe
from rig.tools import dkms_root

pytestmark = pytest.mark.kernels("i386", "arm64")

BUILD_SECONDS = 7200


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


@pytest.mark.kernels("6.1-arm64")
@pytest.mark.slow_on("6.1-arm64")
def test_native_dkms_installs_a_module_that_repairs(guest, kernel):
    guest.reboot(processor="neoverse-n1", root=dkms_root(kernel))
    clone(guest.work / "clone")
    guest.run(f"""
        {modprobe(guest, "overlay")}
        for part in usr var; do
            mkdir $part $part.work
            busybox mount -t overlay -o lowerdir=/$part,upperdir=$part,workdir=$part.work \\
                overlay /$part
        done
        depmod
        (dkms install /work/clone && echo 0 >status || echo $? >status) >log 2>&1 &""")
    # An emulated compiler takes longer than one command may.
    deadline = time.monotonic() + BUILD_SECONDS
    while guest.attempt("for _ in {1..30}; do test -s status && exit; sleep 2; done; false").status:
        assert time.monotonic() < deadline, "DKMS hangs"
    assert guest.run("cat status") == "0\n", guest.run("cat log /var/lib/dkms/*/*/build/make.log")
    assert "/updates/dkms/" in guest.run("modinfo -n callchain_fix")

    cases = "tracepoint", "uretprobe_tail_call", "jit_socket_filter"
    assert {answer["result"] for answer in check(guest, *cases).values()} == {"wrong"}
    guest.run("modprobe callchain_fix")
    assert {answer["result"] for answer in check(guest, *cases).values()} == {"right"}
