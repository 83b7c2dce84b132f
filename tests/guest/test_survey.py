"""`callchain-fix survey`, and the reasons that the module gives for the ends of user stacks."""

import json
import re
import shutil
from contextlib import ExitStack

import pytest

from rig import postgres
from rig.cache import CHECKOUT
from rig.debian_programs import NGINX, PREPARE
from rig.java import install_classes, java
from rig.module import (SYSFS, TRACING, await_tables, insmod, insmod_unlimited, set_max_stack,
                        switch, total)
from rig.profile import RECORD
from rig.runtimes import compiled, spinning
from rig.survey import RECORD_BESIDE, program_in, shares_by_perf, survey

ENDINGS = "/tmp/bin/endings"
# The parameters that it needs, the program's argument, the last function, and the advice.
REASONS = {
    "max_stack": ({}, "max_stack", "descend", "raise-max-stack"),
    "unreadable_stack": ({}, "unreadable_stack", "without_callers", "keep-in-memory"),
    "no_rule": ({}, "no_rule", "with_data", "add-unwind-data"),
    "null_frame_pointer": ({}, "null_frame_pointer", "with_null", "add-unwind-data"),
    "scan_limit": ({"scan_limit": 0}, "no_rule", "with_data", "raise-scan-limit"),
    "left_to_kernel": ({"user_caller": 0}, "no_rule", "spin", "see-status"),
}


def actions(report):
    return [entry["action"] for entry in report["advice"]]


@pytest.mark.kernels("5.10", "7.3")
@pytest.mark.slow_on("5.10")
@pytest.mark.parametrize("reason", REASONS)
def test_reason_is_named_and_counted(guest, reason):
    parameters, argument, symbol, action = REASONS[reason]
    guest.run(insmod_unlimited(**parameters))
    with spinning(guest, f"endings {argument}") as pid:
        survey(guest)
        await_tables(guest)
        before = total(guest, f"ended_{reason}")
        report = survey(guest, f"--seconds 1 --pid {pid}")
    [program] = report["programs"]
    commonest = program["ends"][0]
    assert (program["name"], program["whole"]) == ("endings", 0)
    assert commonest | {"samples": 0} == {"reason": reason, "file": ENDINGS, "symbol": symbol,
                                          "samples": 0}
    assert total(guest, f"ended_{reason}") - before >= commonest["samples"]
    assert action in actions(report)


@pytest.mark.kernels("5.10", "7.3")
@pytest.mark.parametrize("reason, tables", [("table_not_ready", 1), ("scan_budget", 0)])
def test_reason_of_a_programs_first_samples(guest, reason, tables):
    guest.run(insmod_unlimited(unwind_tables=tables))
    with spinning(guest, "endings scan_budget"):
        ends = program_in(survey(guest), "endings")["ends"]
    assert (reason, "with_maze") in [(end["reason"], end["symbol"]) for end in ends]
    assert total(guest, f"ended_{reason}")


@pytest.mark.kernels("5.10", "7.3")
def test_busy_mmap_lock_is_named(guest):
    guest.run(insmod_unlimited())
    with spinning(guest, "endings lock_busy") as pid:
        survey(guest)
        await_tables(guest)
        report = survey(guest, f"--seconds 3 --pid {pid}")
    assert {end["reason"] for end in program_in(report, "endings")["ends"]} == {"lock_busy"}
    assert total(guest, "ended_lock_busy") and actions(report) == ["add-frame-pointers"]


@pytest.mark.kernels("7.3")
def test_module_without_its_event_needs_no_upgrade(guest):
    """A kernel that has booted under lockdown makes no files for the event."""
    guest.run(insmod())
    hide = f"""unshare -m sh -ec 'busybox mount -t tmpfs none {TRACING}/events/callchain_fix
        exec "$@"' sh"""
    with spinning(guest, "endings no_rule"):
        report = survey(guest, under=hide)
    assert report["loaded"] and actions(report) == ["see-status"]


def test_rollout(guest):
    """Stock, under dry_run and loaded, with a program that every guest has."""
    loop = "mawk -W interactive 'BEGIN { print 1; for (;;) s = sprintf(\"%d\", i++) }'"
    with spinning(guest, loop) as pid:
        def look():
            report = survey(guest, f"--seconds 2 --pid {pid}")
            return report, program_in(report, "mawk")

        report, stock = look()
        assert not report["loaded"] and "cost" not in report
        assert sum(end["samples"] for end in stock["ends"]) + stock["whole"] == stock["samples"]
        # arm64's programs have frame records.
        if guest.kernel.architecture != "arm64":
            assert stock["whole"] < 0.2 * stock["samples"] and actions(report) == ["load"]

        guest.run(insmod_unlimited(dry_run=1))
        look()
        await_tables(guest)
        report, dry = look()
        assert dry["with_module"]["whole"] >= 0.95 * dry["samples"]
        assert dry["with_module"]["may_lose"] == 0 and total(guest, "mismatched") == 0
        if guest.kernel.architecture != "arm64":
            assert dry["whole"] < 0.2 * dry["samples"] and actions(report)[-1] == "end-dry-run"

        switch(guest, dry_run=0)
        before = total(guest, "ended_whole")
        report, loaded = look()
    assert total(guest, "ended_whole") - before >= loaded["whole"] >= 0.95 * loaded["samples"]
    assert report["cost"]["ns_per_sample"] > 0 < report["cost"]["cpu_percent"]
    status = json.loads(guest.run("callchain-fix status --json"))
    assert status["walk_ns"] == total(guest, "walk_ns") > 0
    assert status["ended"]["whole"] == total(guest, "ended_whole")


@pytest.mark.kernels("7.3")
def test_dry_run_shows_a_frame_that_would_be_lost(guest):
    """The caller that the module adds pushes the kernel's last frame past max_stack."""
    guest.run(insmod_unlimited(dry_run=1))
    with spinning(guest, "endings displaced") as pid:
        survey(guest)
        await_tables(guest)
        report = survey(guest, f"--seconds 1 --pid {pid}")
    assert program_in(report, "endings")["with_module"]["may_lose"] > 0
    assert "compare" in actions(report)


@pytest.mark.kernels("7.3")
def test_names_stay_text(guest):
    name = "a\"b'\n\x1b[2J\\c"
    shown = "a\"b'\\x0a\\x1b[2J\\c"
    (guest.work / "name").write_text(name)
    guest.run(f'cp {ENDINGS} "/tmp/$(</work/name)"')
    with spinning(guest, '"/tmp/$(</work/name)" no_rule'):
        [end] = program_in(survey(guest), shown)["ends"]
        text = guest.run("callchain-fix survey --seconds 1")
    assert end["file"] == f"/tmp/{shown}"
    assert text.count(shown) == 3 and re.fullmatch(r"[ -~\n]*", text)


@pytest.mark.kernels("7.3")
def test_forged_file_costs_only_its_symbols(guest):
    """It poses as a relocatable file, whose sections libdw would ask the command to place."""
    guest.run(f"cp {ENDINGS} forged.so")
    with spinning(guest, "forged-mapping forged.so"):
        [end] = program_in(survey(guest), "forged-mapping")["ends"]
    assert (end["file"], end["symbol"]) == ("/tmp/forged.so", "")


@pytest.mark.kernels("7.3")
def test_process_that_starts_meanwhile_is_followed(guest):
    guest.run(insmod_unlimited())
    report = json.loads(guest.run(f"""
        callchain-fix survey --json --seconds 600 >report &
        until (($(<{SYSFS}/stacks))); do sleep 0.1; done
        timeout 1 endings no_rule >/dev/null || true
        kill -INT $!; wait $!; cat report"""))
    assert report["seconds"] < 600
    assert program_in(report, "endings")["ends"][0]["symbol"] == "with_data"


@pytest.mark.kernels("7.3")
def test_only_root_learns_where_a_stack_ends(guest):
    guest.run(insmod())
    user = "setpriv --reuid 65534"
    refused = guest.attempt(f"{user} callchain-fix survey")
    assert (refused.status, refused.stdout) == (2, "") and "not root" in refused.stderr
    assert guest.attempt(f"{user} cat {TRACING}/events/callchain_fix/user_stack/id").status
    guest.run(f"{user} cat {SYSFS}/ended_whole {SYSFS}/walk_ns")


@pytest.mark.kernels("5.10", "7.3")
def test_only_root_may_open_the_event(guest):
    def count(event, user="", command="true"):
        return guest.attempt(f"""
            id=$(<{TRACING}/events/{event}/id); cd /proc/sys/kernel
            trap "echo $(<perf_event_paranoid) >perf_event_paranoid" EXIT
            echo 2 >perf_event_paranoid
            {user} perf stat -e tracepoint/config=$id/u {command}""").status

    guest.run(insmod())
    user = "setpriv --reuid 65534"
    assert count("sched/sched_switch", user) == 0 != count("callchain_fix/user_stack", user)
    assert count("callchain_fix/user_stack", command=f"{user} sh -ec '/bin/true; :'") == 0


@pytest.mark.kernels("5.10")
def test_deepest_event_fits_a_line_of_tracefs(guest):
    guest.run(insmod(user_caller=0))
    set_max_stack(guest, 1024)
    with spinning(guest, "endings wide") as pid:
        lines = guest.run(f"""
            cd {TRACING}; echo 1 >events/callchain_fix/enable
            {RECORD} -g -F 20 -e cpu-clock -p {pid} -- sleep 1
            echo 0 >events/callchain_fix/enable; grep -v '^#' trace; echo >trace""").splitlines()
    set_max_stack(guest, 127)
    assert {line.count("0x") for line in lines if line.endswith("}")} == {200}
    assert all("user_stack: end=" in line for line in lines)


@pytest.mark.kernels("7.3")
def test_killed_survey_leaves_nothing(guest):
    guest.run(f"""
        {insmod()}; cat /proc/mounts >mounts
        callchain-fix survey --seconds 600 >/dev/console 2>&1 &
        until (($(<{SYSFS}/stacks))); do sleep 0.1; done; sleep 0.5
        kill -KILL $!; wait $! || true
        rmmod callchain_fix; test "$(</proc/mounts)" = "$(<mounts)"; echo >/dev/console; sleep 0.5
        """)
    assert re.search(r"Sampling: \d+ of 600 s, \d+ samples", guest.log)


@pytest.mark.kernels("5.10", "7.3", "legacy", "6.1-arm64")
def test_tracer_may_take_stacks_at_the_modules_event(guest):
    guest.run(f"""
        {insmod(dry_run=1)}; cd {TRACING}
        trap 'echo 0 | tee options/{{user,}}stacktrace events/callchain_fix/enable' EXIT
        echo 1 | tee options/{{user,}}stacktrace events/callchain_fix/enable
        {RECORD} -g -F 99 -e cpu-clock -e callchain_fix:user_stack -- \\
            mawk 'BEGIN {{ while (i++ < 1000000); }}'
        grep -E 'user_stack: end=[a-z_]+ frames=.0x' trace; echo >trace""")
    assert total(guest, "mismatched") == 0


@pytest.mark.kernels("6.12")
def test_shares_agree_with_perf_script(guest, record_property):
    browse = r"""while :; do for file in site/[ab]*.py; do exec 4<>/dev/tcp/127.0.0.1/8080
        printf 'GET /%s HTTP/1.1\r\nHost: t\r\nAccept-Encoding: gzip\r\n\r\n' \
            ${file#site/}{,,,,,,,,,,,,,,,} >&4
        printf 'GET /absent HTTP/1.0\r\n\r\n' >&4; cat <&4 >/dev/null; done; done"""
    # Where two emulated CPUs take turns, the two timers meet Go's monitor thread unequally often.
    guest.reboot(counting=True)
    for path in (compiled() / "orders-go", CHECKOUT / "tests/cost/programs/orders.py"):
        shutil.copy(path, guest.work)
    install_classes(guest)
    guest.run(f"cp /work/orders* /tmp/bin; {PREPARE}")
    (guest.work / "browse").write_text(browse)

    def compare():
        report = survey(guest, "--seconds 3 --frequency 1999", under=RECORD_BESIDE)
        counted = shares_by_perf(guest)
        return {name: (program["whole"], program["samples"], *counted[name])
                for name in ("nginx", "postgres", "python3", "orders-go", "java")
                for program in [program_in(report, name)]}

    with ExitStack() as stack:
        stack.enter_context(postgres.serving(guest))
        stack.enter_context(guest.background(f"exec {NGINX}", until="test -s nginx.pid"))
        for command in (f"{java()} -cp /work/classes -Drounds=1000000000 Service",
                        f"{postgres.PGBENCH} --time=3600", "bash /work/browse",
                        "python3 -B bin/orders.py 1000000000", "orders-go 1000000000"):
            stack.enter_context(spinning(guest, f"(echo; exec {command})"))
        stock = compare()
        guest.run(insmod_unlimited())
        survey(guest, "--seconds 1 --frequency 499", under="nice -n -20")
        await_tables(guest)
        loaded = compare()
    record_property("figures", f"whole and all, by survey and by perf: {stock}\nloaded: {loaded}")
    for whole, samples, whole_by_perf, samples_by_perf in (*stock.values(), *loaded.values()):
        assert min(samples, samples_by_perf) >= 100
        assert abs(whole / samples - whole_by_perf / samples_by_perf) <= 0.05
