"""The tables of Go's files, against the DWARF that its linker writes, and on files that lie."""

import os
import random
import re
import struct
from collections import Counter

import pytest

from rig.cache import CHECKOUT, run
from rig.table_tool import parse, rule_at

WORKLOADS = CHECKOUT / "tests/workloads"
BUILDS = {
    "x86_64": ("x86_64", "ranks.go", {}, []),
    "cgo": ("x86_64", "crossings.go", {}, []),
    # There the C linker merges the table with other data.
    "cgo-pie": ("x86_64", "crossings.go", {}, ["-buildmode=pie"]),
    "library": ("x86_64", "crossings.go", {}, ["-buildmode=c-shared"]),
    "arm64": ("arm64", "ranks.go", {"GOARCH": "arm64"}, []),
    "i386": ("i386", "../cost/programs/orders.go", {"GOARCH": "386"}, []),
}


def build(path, source, environment, options):
    run("go", "build", *options, "-o", path, WORKLOADS / source,
        env=os.environ | {"GOCACHE": str(CHECKOUT / "build/go")} | environment)
    return path


def dwarf_rows(path):
    """The offset in the file and the CFA of each row that has code."""
    offset, address = (int(word, 16) for word in re.search(
        r"LOAD +(\w+) (\w+) .* R E ", run("readelf", "-lW", path)).groups())
    frames = run("readelf", "--debug-dump=frames-interp", path).split(".debug_frame section")[1]
    for end, rows in re.findall(r"pc=\w+\.\.(\w+)\n.*\n((?:\w+ +\w*sp\+.*\n)+)", frames):
        for start, cfa in dict(re.findall(r"^(\w+) +\w*sp\+(\d+)", rows, re.M)).items():
            if start < end:
                yield int(start, 16) - address + offset, int(cfa)


@pytest.mark.parametrize("name", BUILDS)
def test_table_of_a_stripped_file_equals_dwarf(tmp_path, name):
    machine, *recipe = BUILDS[name]
    path = build(tmp_path / "program", *recipe)
    rows = list(dwarf_rows(path))
    run("aarch64-linux-gnu-strip" if machine == "arm64" else "strip", path)
    report = parse(path, "-d", machine=machine)
    outcomes = Counter()
    for offset, cfa in rows:
        rule = rule_at(report, offset)
        outcomes["equal" if f"cfa=sp+{cfa}" in rule.split() else rule.split()[0]] += 1
    # The others switch stacks, or begin one.
    assert set(outcomes) <= {"equal", "none", "record", "outermost"} and outcomes["outermost"]
    assert outcomes["equal"] > 0.99 * len(rows) > 2000


def test_zeroes_may_lie_before_a_table_but_not_in_it(tmp_path):
    """A sparse file would have the worker fill the page cache with its holes."""
    path = build(tmp_path / "program", *BUILDS["cgo-pie"][1:])
    sound = path.read_bytes()
    start = int(re.search(r"\.data\.rel\.ro +\w+ +\w+ (\w+)", run("readelf", "-SW", path))[1], 16)
    header = re.compile(rb"[\xf0\xf1]\xff\xff\xff\0\0\x01\x08").search(sound, start).start()
    count, *_, functions = struct.unpack_from("<8Q", sound, header + 8)
    records = header + functions + 8 * count + 4

    def with_zeroes(first, end):
        assert end - first > 8 * 4096
        path.write_bytes(sound[:first] + bytes(end - first) + sound[end:])
        return parse(path)

    whole = parse(path)
    assert with_zeroes(start, header)["size"] == whole["size"]
    assert with_zeroes(records, records + 32 * count)["verdict"] == "unreadable"


def test_a_table_that_lies(tmp_path):
    """The tool asserts that no read leaves the file, under the sanitizers."""
    sound = bytearray((CHECKOUT / "build/workloads/ranks-O2").read_bytes())
    start, size = (int(word, 16) for word in re.search(
        r"\.gopclntab +\w+ +\w+ (\w+) (\w+)",
        run("readelf", "-SW", CHECKOUT / "build/workloads/ranks-O2")).groups())
    sizes = set()
    for seed in range(40):
        chance, data = random.Random(seed), sound.copy()
        reach, count = (72, 1) if seed % 2 else (size, 10 * seed)
        for _ in range(count):
            data[start + chance.randrange(reach)] = chance.choice([0, 1, 0x7f, 0x80, 0xff])
        (tmp_path / "file").write_bytes(data)
        report = parse(tmp_path / "file")
        assert report["verdict"] in ("made", "no unwind data", "too large")
        sizes.add(report.get("size"))
    assert len(sizes) > 5
