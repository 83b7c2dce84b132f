"""Loading, switching and unloading the module, and what it says when a fixup cannot work."""

import re
import shutil

import pytest

from rig.cache import RigError
from rig.checkout import version
from rig.module import (FIXUPS, PARAMETERS, SYSFS, hooked, idle_fixups, insmod,
                        no_walk_differs, only, read, switch, verdict)


def helpers_of_user_walk(kernel):
    return {f"perf_output_begin_{direction}" for direction in ("forward", "backward")
            if kernel.architecture == "arm64"}


def test_load_says_what_is_active(guest, kernel, record_property):
    idle = idle_fixups(guest)
    guest.run(insmod())
    log = guest.log
    record_property("idle", {name: why for name, why in read(guest, "reason").items() if why})
    assert re.findall(r"callchain_fix: (?!loading out|module verif)(.*?)\r", log) == [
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
    assert hooked(guest) == {"get_perf_callchain", "perf_callchain_user",
                             *helpers_of_user_walk(kernel)}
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
    assert verdict(guest, "jit_tail_call") == "right"

    guest.run("rmmod rival")
    switch(guest, uretprobe=1)
    assert verdict(guest, "uretprobe_tail_call") == "right"


def test_missing_symbol_stops_only_its_fixup(guest, kernel):
    # Every listed kernel has the symbol, so this copy of the module asks for another.
    (guest.work / "misspelt.ko").write_bytes(
        kernel.module.read_bytes().replace(b"\0perf_syscall_exit\0", b"\0perf_syscall_lost\0"))
    guest.run("insmod /work/misspelt.ko")
    assert "syscall_stack refused: perf_syscall_lost is missing" in guest.log
    assert read(guest, "state")["syscall_stack"] == "unsupported"
    assert "perf_syscall_lost is missing" in read(guest, "reason")["syscall_stack"]
    assert verdict(guest, "uretprobe_tail_call") == "right"


def test_module_of_another_release_is_refused(guest, kernel):
    """As weak-modules leaves it: the kernel accepts its symbols, and so its vermagic."""
    def other_release(found):
        return found[0] if found[1] else b"0" + found[0][1:]

    (guest.work / "other.ko").write_bytes(re.sub(
        rb"(vermagic=)?" + re.escape(kernel.release.encode()), other_release,
        kernel.module.read_bytes()))
    assert guest.attempt("insmod /work/other.ko").status
    assert f"built for kernel 0{kernel.release[1:]}; rebuild it for {kernel.release}" in guest.log
    assert hooked(guest) == set()


def test_ftrace_is_never_switched_off_unseen(guest):
    sysctl = "/proc/sys/kernel/ftrace_enabled"
    guest.run(insmod())
    silenced = not guest.attempt(f"echo 0 >{sysctl}").status
    try:
        assert read(guest, "state")["uretprobe"] == ("conflict" if silenced else "active")
        assert ("ftrace_enabled is 0" in read(guest, "reason")["uretprobe"]) == silenced
    finally:
        guest.run(f"echo 1 >{sysctl}")
    assert verdict(guest, "uretprobe_tail_call") == "right"

    if silenced:
        guest.run(f"""
            echo 0 >{sysctl}; rmmod callchain_fix & sleep 2
            test -d /sys/module/callchain_fix; echo 1 >{sysctl}; wait $!""")
        assert "cannot unload until kernel.ftrace_enabled is 1" in guest.log
        # The kernel checks its flags when its last tracer leaves.
        assert verdict(guest, "kretprobe_pending") != "skipped"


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
