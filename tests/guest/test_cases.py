"""Each case of `callchain-fix check`: stock, loaded, in a dry run, off, and after rmmod."""

from itertools import takewhile

import pytest

from rig import fixup_table
from rig.brought import NAME as BROUGHT
from rig.module import FIXUPS, case_names, check, insmod, only, read, switch, total

RUNS = "stock", "loaded", "dry", "off", "unloaded"


@pytest.fixture(scope="session")
def answers(booted, kernel, request):
    users = [item.callspec.params for item in request.session.items
             if "answers" in item.fixturenames and item.callspec.params["kernel"] is kernel]
    picked = [case for case in filter(kernel.machine.has_case, case_names())
              if any(user.get("case", case) == case for user in users)]
    quiet = [case for case in picked if case not in kernel.warns]
    found = {"stock": check(booted, *quiet)}
    booted.run(insmod())
    found["state"] = read(booted, "state")
    found["loaded"] = check(booted, *picked)
    switch(booted, dry_run=1)
    found["dry"] = check(booted, *quiet)
    switch(booted, dry_run=0, **only())
    found["compared"] = total(booted, "compared"), total(booted, "mismatched")
    found["off"] = check(booted, *quiet)
    booted.run("rmmod callchain_fix")
    found["unloaded"] = check(booted, *quiet)
    return found


def comparable(answer):
    """What follows a wrong step is whatever the stack held, and generated code moves."""
    frames = zip(answer.get("seen", []), answer.get("true", []))
    right_frames = list(takewhile(lambda pair: pair[1] in (pair[0], pair[0].partition("+")[0]),
                                  frames))
    return answer | {"seen": len(right_frames), "true": len(answer.get("true", []))}


@pytest.mark.slow_on("legacy")
@pytest.mark.parametrize("case", case_names())
def test_case(answers, guest, kernel, case, record_property):
    if case in kernel.warns:
        loaded = answers["loaded"][case]
        record_property("case", {"name": case, "stock": None, "loaded": loaded["result"]})
        if kernel.name == BROUGHT and loaded["result"] == "skipped":
            pytest.skip(loaded["reason"])
        assert loaded["result"] == "right", loaded
        return

    stock, loaded, dry, off, unloaded = (answers[run][case] for run in RUNS)
    record_property("case", {"name": case, "stock": stock["result"], "loaded": loaded["result"],
                             "fixups": stock.get("repaired_by", [])})
    if kernel.name == BROUGHT and loaded["result"] == unloaded["result"] == "skipped":
        pytest.skip(loaded["reason"])
    if feature := kernel.lacks(case):
        assert stock["result"] == loaded["result"] == "skipped", "the list of kernels is outdated"
        assert "error" not in stock and "error" not in loaded
        pytest.skip(f"{kernel.name} lacks {feature}")

    if kernel.name != BROUGHT:
        assert stock["result"] == ("wrong" if kernel.gets_wrong(case) else "right"), str(stock)
    assert loaded["result"] == "right", str(loaded)
    if kernel.architecture == "arm64" and case.startswith("jit_"):
        # This JIT loads an address with one to four instructions, by its value.
        stock, dry, off, unloaded = (found | {"stacks": None}
                                     for found in (stock, dry, off, unloaded))
    if case == "ftrace_redirect":
        # It samples the module's own hook, which is not there on stock, and defeats the kernel.
        assert dry["result"] == "wrong", str(dry)
    else:
        assert comparable(dry) == comparable(stock)
    assert comparable(off) == comparable(stock)
    assert comparable(unloaded) == comparable(stock)
    if stock["result"] == "wrong":
        assert stock["seen"] != stock["true"]
        assert case not in ("fentry", "fexit") or stock["true"][0].startswith("bpf_prog_")
        assert set(stock["repaired_by"]) <= set(FIXUPS)
        assert "active" in (answers["state"][fixup] for fixup in stock["repaired_by"])


@pytest.mark.kernels("legacy")
def test_sanitizers_find_nothing_in_the_cases(guest, kernel):
    """One of the five runs, which is all that the time of CI allows under KASAN."""
    guest.run(insmod())
    found = check(guest, *case_names())
    assert {case: answer["result"] for case, answer in found.items()} == {
        case: "skipped" if kernel.lacks(case) else "right" for case in case_names()}


def test_cases_of_user_caller_need_no_other_source_of_rules(guest):
    guest.run(insmod(frameless=0, unwind_tables=0))
    assert "0 wrong, 0 skipped" in guest.run("callchain-fix check user_caller")


@pytest.mark.slow_on("legacy")
def test_dry_run_of_the_cases_finds_no_difference(answers, guest, kernel):
    compared, mismatched = answers["compared"]
    assert mismatched == 0 < compared


@pytest.mark.kernels(*fixup_table.kernel_names())
def test_manual_has_the_kernels_column(answers, guest, kernel):
    guest.run(insmod())
    assert fixup_table.read()[kernel.name] == fixup_table.column(
        answers["stock"], read(guest, "state")), "`make figures` writes the table again"


@pytest.mark.kernels("i386", "arm64")
def test_no_case_goes_untested(guest, kernel):
    listing = guest.run("callchain-fix check --list; check-global check --list")
    assert sorted(line.split()[0] for line in listing.splitlines()) == sorted(
        filter(kernel.machine.has_case, case_names()))
