"""`callchain-fix` as an operator meets it."""

import json
import re

import pytest

from rig.checkout import version
from rig.module import insmod, read, total
from rig.profile import bpftrace

pytestmark = pytest.mark.kernels("5.10", "7.3")

TRACES = """
    cd /sys/kernel/debug
    cat kprobes/list tracing/{kprobe_events,uprobe_events,enabled_functions,set_event} /proc/mounts
    grep -E '\\[bpf\\]' /proc/kallsyms || true"""


def test_text_names_the_fault_and_its_fixup(guest):
    stock = guest.attempt("callchain-fix check uretprobe_tail_call")
    assert stock.status == 1
    assert re.fullmatch(r"wrong +uretprobe_tail_call: 3 of 3 stacks; perf saw \[mark.*\], true is "
                        r"\[mark tail_to tail_calling _start\]; repaired by uretprobe\n"
                        r"0 right, 1 wrong, 0 skipped\n\n"
                        r"This host has these faults:\n  uretprobe +a uretprobe hides .*\n"
                        r"Install and load the module to repair that: modprobe callchain_fix\n",
                        stock.stdout)
    guest.run(insmod())
    assert guest.run("callchain-fix check uretprobe_tail_call").split() == (
        "right uretprobe_tail_call 1 right, 0 wrong, 0 skipped "
        "The cases that ran show no fault, with the module loaded.".split())


def advice(guest, prefix=""):
    report = guest.attempt(f"{prefix} callchain-fix check --json uretprobe_tail_call").stdout
    return [(entry["fixup"], entry["action"], entry["text"])
            for entry in json.loads(report)["advice"]]


@pytest.mark.parametrize("state, action", [
    (insmod(uretprobe=0), "switch-on"), (insmod(dry_run=1), "end-dry-run"),
    (f"insmod bin/rival.ko functions=perf_callchain_user; {insmod()}; rmmod rival", "end-conflict"),
], ids=["off", "dry_run", "conflict"])
def test_following_the_advice_repairs_the_host(guest, state, action):
    guest.run(state)
    [(fixup, given, text)] = advice(guest)
    assert (fixup, given) == ("uretprobe", action)
    guest.run(text.rpartition(": ")[2])
    assert advice(guest) == []


def test_old_kernel_is_not_told_to_load_the_module(guest):
    assert advice(guest, "setarch --uname-2.6") == [
        ("uretprobe", "none", "The module cannot help: it needs Linux 5.10.")]


def test_status_shows_sysfs_to_any_user(guest):
    status = "setpriv --reuid 65534 callchain-fix status --json"
    absent = guest.attempt(status)
    assert (absent.status, json.loads(absent.stdout)) == (3, {"loaded": False})

    guest.run(f"{insmod(jit_frames=0)}; callchain-fix check uretprobe_tail_call")
    report = json.loads(guest.run(status))
    assert (report["version"], report["stacks"]) == (version(), total(guest, "stacks"))
    for file in ("state", "reason", "repaired", "gave_up"):
        assert {fixup["name"]: fixup[file] for fixup in report["fixups"]} == read(guest, file)
    assert any(fixup["repaired"] for fixup in report["fixups"])


def test_without_root_it_says_so(guest):
    outcome = guest.attempt("setpriv --reuid 65534 callchain-fix check")
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "not root" in outcome.stderr


@pytest.mark.slow_on("5.10", "7.3")
def test_killed_check_leaves_nothing(guest):
    before = guest.run(TRACES)
    # The case tests a lock twice to learn the truth, and then with its program attached.
    with bpftrace(guest, """tracepoint:syscalls:sys_enter_fcntl
                            /comm == "callchain-fix" && args.cmd == 5/ {
                                @calls++; if (@calls == 3) { signal(9); } }"""):
        assert "Killed" in guest.attempt("callchain-fix check fexit").stdout
    # The kernel frees programs after a grace period.
    guest.attempt("for _ in $(seq 20); do grep -F [bpf] /proc/kallsyms || break; sleep 1; done")
    assert guest.run(TRACES) == before


@pytest.mark.slow_on("5.10", "7.3")
def test_under_lockdown_it_says_so(guest):
    guest.run("""
        busybox mount -t securityfs none /sys/kernel/security
        echo confidentiality >/sys/kernel/security/lockdown""")
    outcome = guest.attempt("callchain-fix check")
    guest.reboot()
    assert outcome.status == 2 and "lockdown" in outcome.stderr
