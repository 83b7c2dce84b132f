"""`callchain-fix` as an operator meets it."""

import json
import re

import pytest

from rig.checkout import version
from rig.faults import sabotage
from rig.module import OPTIONAL_CASE, PARAMETERS, await_tables, check, insmod, read, total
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


def advice(guest, prefix="", case="uretprobe_tail_call"):
    report = guest.attempt(f"{prefix} callchain-fix check --json '{case}'").stdout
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


def test_no_scan_passes_a_case_of_tables(guest):
    guest.run(insmod(unwind_tables=0, frameless=1))
    report = json.loads(guest.attempt("callchain-fix check --json unwind_tables").stdout)
    assert report["wrong"] == len(report["cases"]) > 0
    [entry] = report["advice"]
    assert (entry["fixup"], entry["action"]) == ("unwind_tables", "switch-on")
    guest.run(entry["text"].rpartition(": ")[2])
    assert advice(guest, case="table_chain") == []


def test_lack_of_memory_for_a_table_is_no_wrong_stack(guest):
    guest.run(f"{insmod()}; {sabotage('kvmalloc_node', 0)}")
    assert check(guest, "table_chain")["table_chain"]["reason"] == (
        "there is no memory for the victim's table: see table_memory")


@pytest.mark.parametrize("setting", ["frameless", "user_caller"])
def test_case_of_frameless_runs_unless_that_is_switched_off(guest, setting):
    def by_pattern():
        report = guest.attempt("callchain-fix check --json 'no_frame*'").stdout
        return json.loads(report)["cases"][0]

    assert advice(guest, case="no_frame*") == [
        ("frameless", "load", "Install and load the module to repair that: modprobe callchain_fix")]
    guest.run(insmod(**{setting: 0}))
    assert by_pattern()["reason"] == "the fixup frameless is off: name this case to run it"
    [(_, _, text)] = advice(guest, case=OPTIONAL_CASE)
    guest.run(text.rpartition(": ")[2])
    assert by_pattern()["result"] == "right"


def test_old_kernel_is_not_told_to_load_the_module(guest):
    assert advice(guest, "setarch --uname-2.6") == [
        ("uretprobe", "none", "The module cannot help: it needs Linux 5.4, or that of RHEL 8.")]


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


def test_status_counts_tables_and_names_no_file(guest):
    guest.run(f"{insmod(table_memory=7)}; callchain-fix check table_chain uretprobe_nested")
    await_tables(guest)
    text = guest.run("setpriv --reuid 65534 callchain-fix status --json")
    report = json.loads(text)
    counts = report["unwind_tables"]
    counts |= {f"refused/{reason}": count for reason, count in counts.pop("refused").items()}
    assert counts == {file: total(guest, f"unwind_tables/{file}") for file in counts}
    assert counts["files"] and counts["bytes"] and report["table_memory"] == 7
    assert "victim" not in text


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


def while_its_case_runs(guest, signal, options=""):
    return guest.attempt(f"""
        callchain-fix check {options} kernel_every_instruction sched_switch &
        until child=$(</proc/$!/task/$!/children); test $child; do :; done
        kill -{signal} $child; wait $!""")


def test_killed_case_is_an_error(guest):
    guest.run(insmod())
    killed = while_its_case_runs(guest, "KILL", "--json")
    report = json.loads(killed.stdout)
    assert (killed.status, report["right"], report["skipped"], report["errors"]) == (2, 1, 1, 1)
    assert (report["cases"][0]["result"], report["cases"][0]["error"]) == (
        "skipped", "the case was ended by a signal: Killed")
    text = while_its_case_runs(guest, "KILL").stdout
    assert "ended in an error:\n  the case was ended by a signal: Killed:" in text
    assert text.startswith("error ") and "no fault" not in text


@pytest.mark.kernels("7.3")
@pytest.mark.slow_on("7.3")
def test_hung_case_is_an_error(guest):
    guest.run(insmod())
    hung = while_its_case_runs(guest, "STOP")
    assert hung.status == 2 and "the case hung for 120 seconds" in hung.stdout


def test_case_without_a_stack_is_an_error_and_a_wrong_one_counts_more(guest):
    def run(cases):
        return guest.attempt(f"""
            trap 'echo 1 >/sys/kernel/debug/kprobes/enabled' EXIT
            echo 0 >/sys/kernel/debug/kprobes/enabled; callchain-fix check {cases}""")

    alone = run("kprobe_entry")
    assert alone.status == 2 and "kprobe_entry: the probe was never hit" in alone.stdout
    assert run("kprobe_entry table_chain").status == 1


@pytest.mark.slow_on("5.10")
def test_hidden_symbols_are_the_cause_that_skips_name(guest):
    text = guest.attempt(f"""
        {insmod()}; setting=/proc/sys/kernel/kptr_restrict
        trap "echo $(<$setting) >$setting" EXIT
        echo 2 >$setting; callchain-fix check""").stdout
    causes = re.findall(r"^  (\S.*):$", text.partition("These cases were skipped:")[2], re.M)
    assert causes and all("kptr_restrict=2" in cause or "kprobe.multi" in cause
                          for cause in causes), causes


@pytest.mark.parametrize("change, action", [
    ("rmmod callchain_fix", "load"), (f"rmmod callchain_fix; {insmod(uretprobe=0)}", "run-again"),
    (f"echo 1 >{PARAMETERS}/dry_run", "run-again")], ids=["unload", "reload", "dry_run"])
def test_change_in_mid_run_is_no_bug(guest, change, action):
    outcome = guest.attempt(f"""
        {insmod()}
        callchain-fix check --json kernel_every_instruction uretprobe_tail_call &
        until test $(</proc/$!/task/$!/children); do :; done
        kill -STOP $!; until grep -q ') Z' /proc/$(tr -d ' ' </proc/$!/task/$!/children)/stat
        do sleep 0.1; done
        {change}; kill -CONT $!; wait $!""")
    assert [entry["action"] for entry in json.loads(outcome.stdout)["advice"]] == [action]


def test_terminal_gets_each_case_only_if_it_asks(guest):
    def shown(options):
        guest.attempt(f"callchain-fix check {options} table_chain >/dev/console || sleep 0.5")
        return guest.log

    short = shown("")
    assert "This host has these faults" in short and "table_chain" not in short
    assert "table_chain: " in shown("--verbose")


def test_fixups_name_runs_its_own_case(guest):
    guest.run(insmod(frameless=0))
    assert check(guest, "frameless")[OPTIONAL_CASE]["result"] == "wrong"
