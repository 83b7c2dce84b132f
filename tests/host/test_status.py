"""`callchain-fix status` on made-up sysfs trees, which can hold what no module would say."""

import json
import os
import pty
import subprocess

import pytest

from rig.cache import cached
from rig.debian import Archive, run_in_root
from rig.module import CLI

FILES = {
    "module/callchain_fix/version": "1.2.3",
    "module/callchain_fix/parameters/dry_run": "N",
    **{f"kernel/callchain_fix/{name}": value for name, value in {
        "stacks": 2**64 - 1, "compared": 0, "mismatched": 0,
        "uretprobe/state": "active", "uretprobe/reason": "",
        "uretprobe/repaired": 41, "uretprobe/gave_up": 2,
        "future/state": "not-needed", "future/reason": "no such fault",
        "future/repaired": 0, "future/gave_up": 0,
    }.items()},
}
TABLES = "kernel/callchain_fix/unwind_tables"
TABLE_COUNTS = {"files": 12, "bytes": 345678, "pending": 1, "made": 17, "evicted": 5,
                "lock_busy": 9}
REFUSALS = {"future": 3, "malformed": 0, "no_unwind_data": 8}
WITH_TABLES = FILES | {
    "module/callchain_fix/parameters/table_memory": 4096,
    **{f"{TABLES}/{name}": value for name, value in {
        "state": "active", "reason": "", "repaired": 6, "gave_up": 0, **TABLE_COUNTS,
        "names": "table 345678 1000 /home/secret"}.items()},
    **{f"{TABLES}/refused/{reason}": count for reason, count in REFUSALS.items()},
}
HOSTILE = '"a\\b"\n\x1b[2J\xff} 1'
SHOWN = r'"a\b"\x0a\x1b[2J\xff} 1'


def changed(**files):
    """The files, with other values for those whose names end so."""
    return {path: next((value for name, value in files.items()
                        if path.endswith(name.replace("__", "/"))), old)
            for path, old in FILES.items()}


@pytest.fixture
def status(tmp_path):
    def call(files, *options, **how):
        (tmp_path / "sys/kernel").mkdir(parents=True, exist_ok=True)
        for name, value in files.items():
            path = tmp_path / "sys" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if value is not None:
                path.write_text(f"{value}\n", encoding="latin-1")
        return subprocess.run(
            ["bwrap", "--ro-bind", CLI, "/command", "--ro-bind", tmp_path / "sys", "/sys",
             "/command", "status", *options],
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | how)
    return call


def promtool(metrics, work):
    def fetch(root):
        with Archive("trixie") as archive:
            archive.unpack(["bash", "promtool"], root)

    (work / "metrics").write_text(metrics)
    return run_in_root(cached("promtool", [], fetch), "promtool check metrics <metrics",
                       {"/work": work})


def test_table(status):
    done = status(FILES)
    assert done.returncode == 0
    assert done.stdout == f"""callchain_fix 1.2.3 has seen {2**64 - 1} stacks.

FIXUP          STATE           REPAIRED      GAVE_UP  REASON
future         not-needed             0            0  no such fault
uretprobe      active                41            2
"""


def test_json(status):
    assert json.loads(status(changed(dry_run="Y", compared=7), "--json").stdout) == {
        "loaded": True, "version": "1.2.3", "dry_run": True,
        "stacks": 2**64 - 1, "compared": 7, "mismatched": 0, "fixups": [
            {"name": "future", "state": "not-needed", "reason": "no such fault",
             "on_this_architecture": True, "repaired": 0, "gave_up": 0},
            {"name": "uretprobe", "state": "active", "reason": "",
             "on_this_architecture": True, "repaired": 41, "gave_up": 2}]}


def test_prometheus(status, tmp_path):
    metrics = status(changed(compared=7, mismatched=3), "--prometheus").stdout
    assert promtool(metrics, tmp_path) == ""
    assert [line.removeprefix("callchain_fix_") for line in metrics.splitlines()
            if not line.startswith("#")] == [
        "loaded 1", 'info{version="1.2.3"} 1', "dry_run 0", f"stacks_total {2**64 - 1}",
        "compared_total 7", "mismatched_total 3",
        'fixup_info{fixup="future",state="not-needed",reason="no such fault"} 1',
        'fixup_info{fixup="uretprobe",state="active",reason=""} 1',
        'fixup_on_this_architecture{fixup="future"} 1',
        'fixup_on_this_architecture{fixup="uretprobe"} 1',
        'repaired_total{fixup="future"} 0', 'repaired_total{fixup="uretprobe"} 41',
        'gave_up_total{fixup="future"} 0', 'gave_up_total{fixup="uretprobe"} 2']


def test_scan_limit_is_shown_if_the_module_has_one(status, tmp_path):
    files = FILES | {"module/callchain_fix/parameters/scan_limit": 2,
                     "kernel/callchain_fix/limited": 9}
    assert "to keep within scan_limit, 2% of a CPU: 9.\n" in status(files).stdout
    assert json.loads(status(files, "--json").stdout).items() >= {
        "scan_limit": 2, "limited": 9}.items()
    metrics = status(files, "--prometheus").stdout
    assert promtool(metrics, tmp_path) == ""
    assert {"callchain_fix_scan_limit_percent 2", "callchain_fix_limited_total 9"} <= set(
        metrics.splitlines())


def test_unwind_tables_in_text(status):
    done = status(WITH_TABLES)
    assert done.returncode == 0
    assert done.stdout.split("\n\n")[-1] == f"""\
Unwind tables: 12 held, in 345678 bytes; table_memory is 4096 MiB.
Pending: 1; made: 17; evicted: 5; lookups that met a busy lock: 9.
Files refused: 3 future, 8 no_unwind_data.
Root can read the files' names in /sys/{TABLES}/names.
"""
    none = {f"{TABLES}/refused/{reason}": 0 for reason in REFUSALS}
    assert "Files refused: none.\n" in status(WITH_TABLES | none).stdout


def test_unwind_tables_in_json(status):
    report = json.loads(status(WITH_TABLES, "--json").stdout)
    assert report["table_memory"] == 4096
    assert report["unwind_tables"] == TABLE_COUNTS | {"refused": REFUSALS}
    assert [fixup["name"] for fixup in report["fixups"]] == ["future", "unwind_tables", "uretprobe"]


def test_unwind_tables_in_prometheus(status, tmp_path):
    metrics = status(WITH_TABLES, "--prometheus").stdout
    assert promtool(metrics, tmp_path) == ""
    assert [line.removeprefix("callchain_fix_") for line in metrics.splitlines()
            if line.startswith("callchain_fix_table")] == [
        f"table_memory_bytes {2**32}", "table_files 12", "table_bytes 345678", "tables_pending 1",
        "tables_made_total 17", "tables_evicted_total 5", "table_lock_busy_total 9",
        *(f'tables_refused_total{{reason="{name}"}} {count}' for name, count in REFUSALS.items())]


def test_reason_of_a_refusal_stays_text(status, tmp_path):
    files = WITH_TABLES | {f"{TABLES}/refused/{os.fsdecode(HOSTILE.encode('latin-1'))}": 4}
    assert f"4 {SHOWN}," in status(files).stdout
    assert json.loads(status(files, "--json").stdout)["unwind_tables"]["refused"][SHOWN] == 4
    metrics = status(files, "--prometheus").stdout
    assert f"{{reason={json.dumps(SHOWN)}}} 4\n" in metrics
    assert promtool(metrics, tmp_path) == ""


def test_not_loaded(status, tmp_path):
    done = status({})
    assert done.returncode == 3
    assert "not loaded" in done.stdout and "modprobe callchain_fix" in done.stdout
    done = status({}, "--prometheus")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "callchain_fix_loaded 0")
    assert promtool(done.stdout, tmp_path) == ""


@pytest.mark.parametrize("change, code", [
    ({"uretprobe__state": "conflict"}, 1), ({"uretprobe__state": "unsupported"}, 1),
    ({"mismatched": 1}, 1), ({"uretprobe__state": "off"}, 0),
    ({"dry_run": None, "compared": None, "mismatched": None}, 0),
], ids=["conflict", "unsupported", "mismatch", "off", "older_module"])
def test_exit_status(status, change, code):
    assert [status(changed(**change), *options).returncode
            for options in ([], ["--json"], ["--prometheus"])] == [code, code, 0]


def test_text_from_the_kernel_stays_text(status, tmp_path):
    files = changed(future__reason=HOSTILE, version=HOSTILE)
    assert status(files).stdout.count(SHOWN) == 2
    report = json.loads(status(files, "--json").stdout)
    assert report["version"] == report["fixups"][0]["reason"] == SHOWN
    metrics = status(files, "--prometheus").stdout
    assert metrics.count(json.dumps(SHOWN)) == 2
    assert promtool(metrics, tmp_path) == ""


@pytest.mark.parametrize("value, cause", [(None, "No such file"), ("-1", "not a count")])
def test_unreadable_file_is_named(status, value, cause):
    done = status(changed(uretprobe__gave_up=value), "--prometheus")
    assert (done.returncode, done.stdout) == (2, "")
    assert "uretprobe/gave_up" in done.stderr and cause in done.stderr


@pytest.mark.parametrize("environment, coloured", [
    ({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(status, environment, coloured):
    screen, terminal = pty.openpty()
    status(FILES, stdout=terminal, env={"TERM": "xterm"} | environment)
    os.close(terminal)
    with open(screen, "rb") as output:
        row = next(line for line in output if line.startswith(b"uretprobe"))
    assert (b"\x1b[32mactive" in row) == coloured


def test_ends_of_stacks_and_their_time(status, tmp_path):
    files = FILES | {f"kernel/callchain_fix/{name}": value for name, value in {
        "walk_ns": 1234567890, "ended_whole": 90, "ended_future": 3}.items()}
    text = status(files).stdout
    assert "Time spent on stacks: 1.235 s." in text
    assert {("whole", "90"), ("future", "3")} <= {tuple(line.split()) for line in text.splitlines()}
    report = json.loads(status(files, "--json").stdout)
    assert (report["walk_ns"], report["ended"]) == (1234567890, {"future": 3, "whole": 90})
    metrics = status(files, "--prometheus").stdout
    assert promtool(metrics, tmp_path) == ""
    assert {"callchain_fix_walk_seconds_total 1.234568",
            'callchain_fix_user_stacks_total{end="whole"} 90'} <= set(metrics.splitlines())


def test_fixup_of_another_architecture_has_a_key(status):
    files = changed(future__state="unsupported", future__reason="not on this architecture: why")
    done = status(files, "--json")
    assert done.returncode == 0
    assert [fixup["on_this_architecture"] for fixup in json.loads(done.stdout)["fixups"]] == [
        False, True]
    assert 'fixup_on_this_architecture{fixup="future"} 0\n' in status(files, "--prometheus").stdout
