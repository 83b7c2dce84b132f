"""`make test KERNEL=DIR`, with Debian's unpacked packages and with what is no kernel."""

from types import SimpleNamespace

import pytest

from rig import verdict
from rig.brought import RELEASE_HEADER, BroughtKernel
from rig.cache import CHECKOUT, RigError, run

WHOLE = {"vmlinuz": "", f"headers/{RELEASE_HEADER}": "", "headers/Module.symvers": "",
         "headers/.config": "CONFIG_X86_64=y\n"}


def kernel_of(directory, change):
    for name, text in (WHOLE | change).items():
        if text is not None:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text)
    return BroughtKernel(directory)


@pytest.mark.parametrize("change, error", [
    ({"vmlinuz": None}, "must hold one kernel image.*has none"),
    ({"boot/vmlinuz-other": ""}, "must hold one kernel image.*vmlinuz-other"),
    ({f"headers/{RELEASE_HEADER}": None}, "must hold one tree of headers"),
    ({"headers/Module.symvers": None}, "lacks Module.symvers"),
    ({"headers/.config": "CONFIG_RISCV=y\n"}, "not for x86 or arm64"),
    ({"headers/.config": "CONFIG_ARM64=y\nCONFIG_CC_IS_CLANG=y\n"}, "built with Clang")])
def test_unfit_directory_is_refused_with_the_cause(tmp_path, change, error):
    with pytest.raises(RigError, match=error):
        kernel_of(tmp_path, change)


@pytest.mark.parametrize("unwinder, spared", [("ORC", ["graph_trampoline"]), ("FRAME_POINTER", [])])
def test_orc_kernel_is_spared_its_own_warning(tmp_path, unwinder, spared):
    options = f"CONFIG_X86_64=y\nCONFIG_UNWINDER_{unwinder}=y\n"
    assert kernel_of(tmp_path, {"headers/.config": options}).warns == spared


def test_idle_fixup_gets_no_credit():
    case = {"stock": "wrong", "loaded": "right", "fixups": ["kernel_caller", "probe_frames"]}
    report = SimpleNamespace(user_properties={"case": case, "idle": {"kernel_caller": "ORC"}})
    said = verdict.of(SimpleNamespace(release="6.18"), {"passed": [report]}).splitlines()
    assert "Faults that it repairs: probe_frames" in said and "Idle: kernel_caller, as ORC" in said


def test_case_that_runs_only_with_the_module_can_be_named_as_wrong():
    case = {"name": "graph_trampoline", "stock": None, "loaded": "wrong"}
    report = SimpleNamespace(user_properties={"case": case}, head_line="test_case")
    said = verdict.of(SimpleNamespace(release="6.18"), {"failed": [report]}).splitlines()
    assert "Without the module, 0 of 0 cases are wrong." in said
    assert "Cases that are wrong with it: graph_trampoline" in said


@pytest.mark.kernels("6.1")
def test_unpacked_packages_get_a_verdict(kernel):
    said = run("make", "test", f"KERNEL={kernel.root}",
               "CASE=uretprobe_thread or kprobe_entry or multi_entry", cwd=CHECKOUT)
    assert said.partition("\nVerdict on ")[2].splitlines()[:5] == [
        kernel.release, "Without the module, 2 of 4 cases are wrong.",
        "The module repairs 2 of those.", "Faults that it repairs: uretprobe",
        "Cases that are wrong with it: none"]
    assert "): multi_entry\nFailed tests: none\nNo test has found a reason against" in said
