"""A hot leaf under each architecture's own perf and bpftrace, which must name its caller once."""

import re

import pytest

from rig.cache import run
from rig.module import await_tables, insmod
from rig.profile import RECORD
from rig.subjects import install, named, path_of

TRUE_STACK = "leaf", "caller", "main"
SPIN = "hot-leaf 100"


def record(guest, options="", program=SPIN):
    guest.run(f"{RECORD} -g -e cpu-clock:u -F 200 {options} {program}")


def by_script(guest):
    text = guest.run("perf script -i perf.data --no-inline -F ip,sym")
    stacks = [tuple(block.split()[1::2]) for block in text.split("\n\n")]
    return {stack[:3] for stack in stacks if stack[:1] == ("leaf",)}


def by_report(guest):
    """In its default order, from the callers down, perf report decides otherwise what to add."""
    text = guest.run("perf report -i perf.data --no-inline --stdio -g folded,0,caller -S leaf")
    return {tuple(line.split(";"))[:-4:-1] for line in re.findall(r"main;.*leaf$", text, re.M)}


def load(guest):
    guest.run(insmod())
    record(guest, program="hot-leaf 10")
    await_tables(guest)


@pytest.mark.slow_on("5.10", "legacy")
def test_perf_names_the_caller_once(guest, kernel):
    install(guest, "hot-leaf")
    record(guest)
    # On arm64 perf adds the caller itself.
    assert (by_script(guest) == {TRUE_STACK}) == (kernel.architecture == "arm64")
    load(guest)
    record(guest)
    assert by_script(guest) == by_report(guest) == {TRUE_STACK}


@pytest.mark.kernels("arm64")
@pytest.mark.parametrize("options", ["--overwrite", "--user-regs=x0,lr"])
def test_perf_with_options_names_the_caller_once(guest, options):
    install(guest, "hot-leaf")
    load(guest)
    record(guest, options)
    assert by_script(guest) == {TRUE_STACK}
    if "regs" in options:
        links = re.findall(r"lr:(\w+)", guest.run("perf script -i perf.data -G -F uregs"))
        assert "caller" in named(guest, "hot-leaf", [int(link, 16) for link in links])


@pytest.mark.kernels("6.1-arm64")
def test_without_its_hook_the_caller_is_doubled_and_the_log_says_so(guest):
    install(guest, "hot-leaf")
    guest.run(f"insmod bin/rival.ko functions=perf_output_begin_forward; {insmod()}")
    assert "perf may show a leaf's caller twice: perf_output_begin_forward is taken" in guest.log
    record(guest)
    assert ("leaf", "caller", "caller") in by_script(guest) & by_report(guest)


@pytest.mark.kernels("arm64")
def test_perf_without_unwind_data_gets_the_caller(guest, kernel):
    run(kernel.machine.tool("objcopy"), "--remove-section=.eh_frame*",
        path_of(kernel.machine, "hot-leaf"), guest.work / "bare-leaf")
    guest.run(f"cp /work/bare-leaf bin; {insmod()}")
    record(guest, program="bare-leaf 100")
    assert by_script(guest) == {TRUE_STACK}


@pytest.mark.kernels("6.1-arm64", "6.12-arm64")
@pytest.mark.slow_on("6.1-arm64")
def test_bpftrace_gets_the_caller(guest):
    def stacks():
        text = guest.run(f"""
            bpftrace -e 'profile:hz:99 /pid == cpid/ {{ @[ustack(perf, 3)] = count(); }}' \\
                -c '/tmp/bin/{SPIN}'""")
        found = [named(guest, "hot-leaf", [int(word, 16) for word in
                                           re.findall(r"^\s+([0-9a-f]+) ", block, re.M)])
                 for block in text.split("@[")[1:]]
        return {tuple(stack) for stack in found if stack[:1] == ["leaf"]}

    install(guest, "hot-leaf")
    assert {stack[:2] for stack in stacks()} == {("leaf", "main")}
    load(guest)
    assert stacks() == {TRUE_STACK}
