"""unwind_tables, wherever code lives. Each subject prints its sampled stacks and the true ones."""

import re
from dataclasses import dataclass

import pytest

from rig.cache import run
from rig.guest import has_9p
from rig.module import PARAMETERS, set_max_stack
from rig.subjects import is_subsequence, labelled, shown
from rig.tables import (VDSO_SIZE, built_places, insmod_without_scans, install_places, modprobe,
                        names, pairs, with_decoys)

# legacy is the same series, and takes them all.
pytestmark = pytest.mark.slow_on("5.10")

X86 = "amd64", "i386"
STOCK = "5.10", "6.1", "6.12", "7.3", "i386", "arm64"
# The longest code at an entry point, which is that of i386's ld.so.
ENTRY_SIZE = 76
DEFAULT_MAX_STACK = 127


@dataclass
class Place:
    """The script runs in a new directory, with the subjects' in $built."""

    script: str
    # The kernels or architectures that have what it needs, if not all do.
    kernels: tuple = ()
    modules: tuple = ()

    def is_on(self, kernel):
        return not self.kernels or bool({kernel.name, kernel.architecture} & set(self.kernels))


def library(place, other="wide"):
    """New copies, which have no tables yet."""
    return f"cp $built/{{chain,{other}}}.so .; $built/places {place} ./chain.so ./{other}.so"


def mounted(mount, script):
    """The mount ends with its namespace, which the module's worker is not in."""
    return f"mkdir top; unshare --mount bash -ec 'busybox mount {mount} top; cd top; {script}'"


def overlay(script):
    return "mkdir lower upper work; cp $built/{chain,wide}.so lower; " + mounted(
        "-t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay", script)


def ext4(place):
    return Place("busybox mke2fs -b 4096 -I 256 /dev/ram0 1024 >&2; "
                 + mounted("-t ext4 /dev/ram0", library(place)), ("6.1", "7.3"), ("brd", "ext4"))


PLACES = {
    "pie": Place("$built/program own"),
    **{name: Place(f"$built/program-{name} own") for name in ("fixed", "stripped", "static")},
    **{name: Place(library(name)) for name in (
        "loaded", "reused", "reused-dropped", "replaced", "rewritten", "deleted", "forked",
        "dropped", "uprobe", "uprobe-hit", "uretprobe", "signal", "signal-odd-cfa", "memfd")},
    "vdso": Place(library("vdso"), X86),
    # There the vDSO has no CFI, so the scan must hand over to the tables.
    "vdso-scanned": Place(f"""
        switch() {{ test ! -d {PARAMETERS} || echo $1 >{PARAMETERS}/user_caller; }}
        switch 1; trap 'switch 0' EXIT; {library("vdso")}""", ("arm64",)),
    "beside-jit": Place(library("beside-jit", "framed"), X86),
    "two-segments": Place("$built/places loaded $built/split.so"),
    # Without swap, tmpfs keeps its pages. This is 9p.
    "paged-out": Place(f"cd $(mktemp -d -p /work); {library('paged-out')}"),
    "namespace": Place(mounted("-t tmpfs tmpfs", library("loaded")), STOCK),
    "huge-page": Place(mounted("-t tmpfs -o huge=always tmpfs", library("huge-page")), STOCK),
    "overlay": Place(overlay("$built/places dropped ./chain.so"), STOCK, ("overlay",)),
    "overlay-copied-up": Place(overlay("$built/places loaded ./chain.so; cp wide.so chain.so; "
                                       "$built/places loaded ./chain.so"), STOCK, ("overlay",)),
    "ext4-rewritten": ext4("rewritten"),
    "ext4-inode-reused": ext4("recreated"),
}
# Those with tests of their own.
# With a random stack, one birth in 100 would fault in i386's memchr(), whose CFI is wrong.
OTHERS = {"born": Place("setarch --addr-no-randomize $built/program born", X86),
          "beside-jit-arm64": Place(library("beside-jit", "framed"), ("arm64",)),
          "deep": Place("$built/places loaded $built/deep.so")}


def visit_all(guest):
    """The outcome of each place, by its directory of subjects and its name."""
    return {(built.name, name): guest.attempt(
                f"export built=/tmp/{built.name}; cd $(mktemp -d); {place.script}")
            for built in built_places(guest.kernel.machine)
            for name, place in (PLACES | OTHERS).items() if place.is_on(guest.kernel)}


@dataclass
class Visits:
    stock: dict
    loaded: dict
    names: list

    def of(self, built, name):
        outcomes = self.stock[built, name], self.loaded[built, name]
        assert [outcome.stderr for outcome in outcomes if outcome.status] == []
        return [labelled(outcome.stdout) for outcome in outcomes]


@pytest.fixture(scope="session")
def visits(booted):
    """All in one load, which is quicker, and in which each place meets the others' tables."""
    install_places(booted)
    booted.run(modprobe(booted, *{module for place in PLACES.values() if place.is_on(booted.kernel)
                                  for module in place.modules}))
    set_max_stack(booted, 1300)
    try:
        stock = visit_all(booted)
        booted.run(insmod_without_scans())
        return Visits(stock, visit_all(booted), names(booted))
    finally:
        if booted.failed:
            booted.reboot()
        else:
            booted.attempt("rmmod callchain_fix")
            set_max_stack(booted, DEFAULT_MAX_STACK)


widths = pytest.mark.parametrize("built", [
    pytest.param("places", id="native"),
    pytest.param("places32", id="32", marks=pytest.mark.kernels("amd64"))])


def assert_whole_only_by_tables(stock, loaded):
    assert all(seen != true for seen, true in pairs(stock, "ready"))
    for seen, true in pairs(loaded, "ready"):
        assert seen == true
    # Until its own table is ready, a file must not meet another's.
    assert with_decoys(loaded) == []


@widths
@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[pytest.mark.kernels(*place.kernels)] if place.kernels else [])
    for name, place in PLACES.items()])
def test_stack_is_exact(visits, kernel, built, name):
    if name == "paged-out" and not has_9p(kernel):
        pytest.skip("without 9p the guest has no file system that it can write and page out")
    assert_whole_only_by_tables(*visits.of(built, name))


@widths
def test_1200_distinct_functions_are_whole(visits, built):
    stock, loaded = visits.of(built, "deep")
    assert_whole_only_by_tables(stock, loaded)
    assert len(set(loaded["ready"][0])) > 1200


@pytest.mark.kernels("arm64")
def test_record_of_jit_code_leads_to_no_false_frame(visits):
    """There a record does not tell where its frame ends, so only other records can follow it."""
    stock, loaded = visits.of("places", "beside-jit-arm64")
    seen, true = loaded["ready"][1], loaded["ready-true"][1]
    assert stock["ready"][1][:4] != stock["ready-true"][1][:4]
    assert seen[:4] == true[:4] and is_subsequence(seen, true)


@widths
@pytest.mark.kernels(*X86)
def test_new_process_has_tables_from_its_first_instruction(visits, built, record_property):
    """On arm64 the C library's frame records reach the entry point without them."""
    def cut(printed):
        [entries], [[vdso]] = printed["entries"], printed["vdso"]
        # Without entropy malloc() asks for the time, and the C code of i386's vDSO has no CFI.
        return [shown(stack) for stack in printed["fault"]
                if not any(0 <= stack[-1] - entry < ENTRY_SIZE for entry in entries)
                and not 0 <= stack[0] - vdso < VDSO_SIZE]

    stock, loaded = visits.of(built, "born")
    record_property("figures", ", ".join(
        f"{name}: {len(printed['fault']) - len(cut(printed))} of {len(printed['fault'])} whole"
        for name, printed in (("stock", stock), ("loaded", loaded))))
    assert cut(stock)
    assert cut(loaded) == [] and len(loaded["fault"]) > 20


@pytest.mark.kernels(*X86)
def test_vdso_has_a_table(visits):
    assert {entry.verdict for path, entry in visits.names if path == "[vdso]"} == {"table"}


@widths
def test_subjects_are_what_they_claim(kernel, built):
    def headers(name):
        return run("readelf", "--wide", "--segments", directory / name)

    [directory] = (path for path in built_places(kernel.machine) if path.name == built)
    assert len(re.findall("LOAD .* R E ", headers("split.so"))) == 2
    assert "DYN" in headers("program") and "EXEC" in headers("program-fixed")
    assert "INTERP" not in headers("program-static")
