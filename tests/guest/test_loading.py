"""Loading, switching and unloading the module, and what it says when a fixup cannot work."""

import re
import shutil

import pytest

from rig.cache import RigError
from rig.checkout import version
from rig.module import (FIXUPS, PARAMETERS, SYSFS, hooked, insmod,
                        no_walk_differs, only, read, switch, verdict)


def test_load_says_what_is_active(guest, kernel):
    guest.run(insmod())
    idle = dict(kernel.machine.idle_fixups)
    if kernel.architecture == "amd64" and kernel.name != "fp":
        idle["kernel_caller"] = "not-needed", "the kernel lacks CONFIG_UNWINDER_FRAME_POINTER"
    assert re.findall(r"callchain_fix: (?!loading out|module verif)(.*?)\r", guest.log) == [
        f"version {version()} loaded, active: "
        + " ".join(name for name in FIXUPS if name not in idle)]
    for index, file in enumerate(("state", "reason")):
        assert read(guest, file) == {name: idle.get(name, ("active", ""))[index] for name in FIXUPS}
    guest.run("callchain-fix status")


def test_only_needed_hooks_are_attached(guest, kernel):
    guest.run(insmod(**only()))
    assert hooked(guest) == set()
    assert set(read(guest, "state").values()) == {"off"}
    switch(guest, uretprobe=1)
    assert hooked(guest) == {"get_perf_callchain", "perf_callchain_user"}
    switch(guest, jit_frames=1, uretprobe=0)
    assert hooked(guest) == {"get_perf_callchain", "perf_callchain_kernel"}
    switch(guest, user_regs=1, jit_frames=0)
    assert hooked(guest) == (set() if "user_regs" in kernel.machine.idle_fixups else
                             {"get_perf_callchain", "perf_get_regs_user"})
    guest.run("rmmod callchain_fix")
    assert hooked(guest) == set()


def test_bad_value_changes_nothing(guest):
    assert "Invalid" in guest.attempt(insmod(uretprobe="maybe")).stderr
    assert hooked(guest) == set()
    guest.run(insmod())
    assert "Invalid argument" in guest.attempt(f"echo maybe >{PARAMETERS}/uretprobe").stderr
    assert read(guest, "state")["uretprobe"] == "active"
    assert "Invalid argument" in guest.attempt(f"echo 2 >{PARAMETERS}/dry_run").stderr
    assert guest.run(f"cat {PARAMETERS}/dry_run") == "N\n"


def test_taken_hook_stops_only_its_fixups(guest):
    guest.run(f"insmod bin/rival.ko functions=perf_callchain_user; {insmod()}")
    assert "uretprobe refused: perf_callchain_user is taken" in guest.log
    assert read(guest, "state")["uretprobe"] == "conflict"
    assert "perf_callchain_user is taken" in read(guest, "reason")["uretprobe"]
    assert verdict(guest, "uretprobe_tail_call") == "wrong"
    assert verdict(guest, "jit_classic_helper") == "right"

    guest.run("rmmod rival")
    switch(guest, uretprobe=1)
    assert verdict(guest, "uretprobe_tail_call") == "right"


def test_missing_symbol_stops_only_its_fixup(guest, kernel):
    # Every listed kernel has the symbol, so this copy of the module asks for another.
    (guest.work / "misspelt.ko").write_bytes(
        kernel.module.read_bytes().replace(b"\0bpf_ksym_find\0", b"\0bpf_ksym_lost\0"))
    guest.run("insmod /work/misspelt.ko")
    assert "jit_frames refused: bpf_ksym_lost is missing" in guest.log
    assert read(guest, "state")["jit_frames"] == "unsupported"
    assert "bpf_ksym_lost is missing" in read(guest, "reason")["jit_frames"]
    assert verdict(guest, "uretprobe_tail_call") == "right"


def test_load_fails_if_no_fixup_can_work(guest):
    guest.run("insmod bin/rival.ko functions=perf_callchain_user")
    outcome = guest.attempt(insmod(**only("uretprobe")))
    assert outcome.status and "busy" in outcome.stderr
    assert "perf_callchain_user is taken" in guest.log and "not loaded" in guest.log
    assert hooked(guest) == {"perf_callchain_user"}
    guest.run(f"test ! -e {SYSFS}")


@pytest.mark.kernels("5.10", "7.3")
def test_broken_compiler_answers_no_probe(kernel, tmp_path):
    with pytest.raises(RigError, match="no-such-option"):
        kernel.run_with_headers('make -C "$KDIR" M="$PWD" KCFLAGS=--no-such-option', tmp_path)
    assert not (tmp_path / "probes.h").exists()


@pytest.mark.kernels("6.1")
def test_fixup_that_is_appended_to_the_list_is_on_and_walks(guest, kernel, tmp_path):
    kernel.run_with_headers("""
        echo 'FIXUP(NOVEL, novel, on, USER_WALK, true, "")' >>include/callchain_fix/fixup_list.h
        make -C "$KDIR" M="$PWD" modules; strip --strip-debug callchain_fix.ko""", tmp_path)
    shutil.copy(tmp_path / "callchain_fix.ko", guest.work / "novel.ko")
    guest.run(insmod(dry_run=1, **only()).replace("/tmp/bin/callchain_fix", "/work/novel"))
    assert guest.run(f"cat {SYSFS}/novel/state") == "active\n"
    guest.run("cost perf user calls 10")
    assert no_walk_differs(guest)
