"""Each case of `callchain-fix check`: stock, loaded, in a dry run, off, and after rmmod."""

from itertools import takewhile

import pytest

from rig.module import FIXUPS, case_names, check, insmod, only, switch, total


@pytest.fixture(scope="session")
def answers(booted, kernel, request):
    picked = [item.callspec.params["case"] for item in request.session.items
              if item.originalname == "test_case" and item.callspec.params["kernel"] is kernel]
    quiet = [case for case in picked if case not in kernel.warns]
    found = {"stock": check(booted, *quiet)}
    booted.run(insmod())
    found["loaded"] = check(booted, *picked)
    switch(booted, dry_run=1)
    found["dry"] = check(booted, *quiet)
    switch(booted, dry_run=0, **only())
    assert total(booted, "mismatched") == 0
    found["off"] = check(booted, *quiet)
    booted.run("rmmod callchain_fix")
    found["unloaded"] = check(booted, *quiet)
    return found


def comparable(answer):
    """What follows a wrong step is whatever the stack held, and generated code moves."""
    frames = zip(answer.get("seen", []), answer.get("true", []))
    right_frames = list(takewhile(lambda pair: pair[0].startswith(pair[1]), frames))
    return answer | {"seen": len(right_frames), "true": len(answer.get("true", []))}


@pytest.mark.parametrize("case", case_names())
def test_case(answers, guest, kernel, case):
    if case in kernel.warns:
        assert answers["loaded"][case]["result"] == "right", answers["loaded"][case]
        return

    stock, loaded, dry, off, unloaded = (found[case] for found in answers.values())
    if feature := kernel.lacks(case):
        assert stock["result"] == loaded["result"] == "skipped", "the list of kernels is outdated"
        pytest.skip(f"{kernel.name} lacks {feature}")

    assert stock["result"] == ("wrong" if kernel.gets_wrong(case) else "right"), str(stock)
    assert loaded["result"] == "right", str(loaded)
    if case == "ftrace_redirect":
        # It samples the module's own hook, which is not there on stock, and defeats the kernel.
        assert dry["result"] == "wrong", str(dry)
    else:
        assert comparable(dry) == comparable(stock)
    assert comparable(off) == comparable(stock)
    assert comparable(unloaded) == comparable(stock)
    if stock["result"] == "wrong":
        assert stock["seen"] != stock["true"]
        assert stock["repaired_by"] and set(stock["repaired_by"]) <= set(FIXUPS)
