"""The parser of unwind tables on files that compilers and linkers wrote."""

import re
import shutil
import struct
from pathlib import Path

import pytest

from rig.cache import CHECKOUT, run
from rig.table_tool import parse, rule_at

SUBJECTS = CHECKOUT / "tests/host/tables/subjects"
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
REAL_FILES = [
    *(("x86_64", LIBRARIES / name) for name in (
        "libc.so.6", "ld-linux-x86-64.so.2", "libstdc++.so.6", "libcrypto.so.3",
        "libLLVM-14.so.1")),
    ("x86_64", Path("/usr/bin/python3")), ("x32", Path("/usr/libx32/libc.so.6")),
    *((machine, Path(directory, name)) for name in ("libc.so.6", "libstdc++.so.6")
      for machine, directory in (("i386", "/usr/lib32"), ("arm64", "/usr/aarch64-linux-gnu/lib")))]
COMPILERS = {"x86_64": ["gcc"], "i386": ["gcc", "-m32", "-idirafter/usr/include/x86_64-linux-gnu"],
             "arm64": ["clang", "--target=aarch64-linux-gnu"]}
LINKERS = ["bfd", "gold", "lld", "mold"]


def link(output, machine, linker, *arguments):
    run(*COMPILERS[machine], f"-fuse-ld={linker}", *arguments, "-o", output)
    return output


def sections(path):
    """The addresses and the offset of each section."""
    rows = re.findall(r"\] (\.\S+) +\S+ +(\w+) (\w+) (\w+) ", run("readelf", "-SW", path))
    return {name: (range(int(start, 16), int(start, 16) + int(size, 16)), int(offset, 16))
            for name, start, offset, size in rows}


def offset_of(address, layout):
    return next(offset + address - addresses.start for addresses, offset in layout.values()
                if addresses.start and address in addresses)


def plt_offsets(layout):
    return {place for name, (addresses, offset) in layout.items() if re.match(r"\.i?plt", name)
            for place in range(offset, offset + len(addresses))}


@pytest.mark.parametrize("machine, path", REAL_FILES,
                         ids=[f"{machine}-{path.name}" for machine, path in REAL_FILES])
def test_table_equals_libdw(machine, path):
    report = parse(path, "-c", machine=machine, sanitized=path.stat().st_size < 10 << 20)
    assert report["verdict"] == "made"
    assert (report["wrong"], report["unjudged"]) == (0, 0), report["remarks"]
    assert report["equal"] > report["text"] / 1000
    assert report["declined"] <= report["equal"] / 1000, report["remarks"]
    assert report["size"] <= 0.15 * report["text"]


def assert_expected_rules(path, machine, layout, expected_section):
    report = parse(path, "-d", machine=machine)
    address_format = "<I" if machine == "i386" else "<Q"
    entry = b"(?s)(.{%d})(.*?)\0" % struct.calcsize(address_format)
    entries = re.findall(entry, expected_section)
    expected = [(offset_of(*struct.unpack(address_format, address), layout), rule.decode())
                for address, rule in entries]
    assert len(expected) == len(re.findall(r"^\t(expect|escaped) ",
                                           (SUBJECTS / f"{machine}.S").read_text(), re.M))
    assert [(offset, rule_at(report, offset)) for offset, _ in expected] == expected


def contents(path, name):
    addresses, offset = sections(path)[name]
    return path.read_bytes()[offset:offset + len(addresses)]


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("machine", COMPILERS)
def test_rules_of_a_library(tmp_path, machine, linker):
    path = link(tmp_path / "library", machine, linker, "-shared", "-nostdlib",
                SUBJECTS / f"{machine}.S")
    assert_expected_rules(path, machine, sections(path), contents(path, ".expected"))


@pytest.mark.parametrize("machine", COMPILERS)
def test_rules_without_section_headers(tmp_path, machine):
    path = link(tmp_path / "library", machine, "lld", "-shared", "-nostdlib",
                SUBJECTS / f"{machine}.S")
    layout, expected = sections(path), contents(path, ".expected")
    with open(path, "r+b") as file:
        file.truncate(layout[".expected"][1])
    assert_expected_rules(path, machine, layout, expected)


@pytest.mark.parametrize("machine", COMPILERS)
def test_rules_in_two_segments_without_eh_frame_hdr(tmp_path, machine):
    path = link(tmp_path / "program", machine, "bfd", "-static", "-nostdlib",
                "-Wl,--no-eh-frame-hdr,--section-start=.far=0x4000000,--defsym=elsewhere=_start",
                SUBJECTS / f"{machine}.S")
    segments = run("readelf", "-lW", path)
    assert "GNU_EH_FRAME" not in segments and segments.count(" R E ") == 2
    assert_expected_rules(path, machine, sections(path), contents(path, ".expected"))


@pytest.mark.parametrize("linker", LINKERS)
def test_static_program_equals_libdw(tmp_path, linker):
    path = link(tmp_path / "program", "x86_64", linker, "-static", SUBJECTS / "stubs.c")
    assert "GNU_EH_FRAME" not in run("readelf", "-lW", path) or linker == "mold"
    report = parse(path, "-c")
    assert (report["wrong"], report["unjudged"], report["declined"]) == (0, 0, 0)
    assert report["equal"] > 1000


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("machine, rule", [("x86_64", "plain cfa=sp+8 ra=[cfa-8]"),
                                           ("i386", "plain cfa=sp+4 ra=[cfa-4]"),
                                           ("arm64", "plain cfa=sp+0")])
def test_init_and_fini_have_a_rule_at_their_entry_alone(tmp_path, machine, rule, linker):
    path = link(tmp_path / "program", machine, linker, "-O1", SUBJECTS / "stubs.c")
    report, layout = parse(path, "-d", machine=machine), sections(path)
    for addresses, offset in layout[".init"], layout[".fini"]:
        assert [rule_at(report, offset + byte) for byte in range(len(addresses))] == [
            rule, *["none"] * (len(addresses) - 1)]


IBT = {"bfd": "-Wl,-z,ibtplt", "lld": "-Wl,-z,force-ibt"}
X86_PLTS = [
    *((linker, flags) for linker in LINKERS
      for flags in ("-Wl,-z,lazy", "-Wl,-z,now", "-Wl,-z,lazy -fno-pie -no-pie", "-static")),
    *((linker, f"-fcf-protection {flag} {more}") for linker, flag in IBT.items()
      for more in ("-Wl,-z,lazy", "-static")),
    ("bfd", "-Wl,--no-ld-generated-unwind-info")]


@pytest.mark.parametrize("linker, flags", X86_PLTS)
@pytest.mark.parametrize("machine, word", [("x86_64", 8), ("i386", 4)])
def test_plt_as_it_runs(tmp_path, machine, word, linker, flags):
    """On entering a PLT, sp points to the return address."""
    path = link(tmp_path / "program", machine, linker, "-O1", *flags.split(), SUBJECTS / "stubs.c")
    report, layout = parse(path, "-d"), sections(path)
    plt = plt_offsets(layout)
    base = int(re.search(r"LOAD +0x0+ (\w+)", run("readelf", "-lW", path))[1], 16)
    entry_sp, depths = None, set()
    for line in run(path).splitlines():
        address, sp = map(int, line.split())
        offset = offset_of(base + address, layout)
        entry_sp = (entry_sp or sp) if offset in plt else None
        if entry_sp:
            depths.add(entry_sp - sp)
            assert rule_at(report, offset) == f"plain cfa=sp+{entry_sp - sp + word} ra=[cfa-{word}]"
    assert depths >= ({0, word, 2 * word} if "lazy" in flags else {0})
    assert "-fcf-protection" not in flags or "-static" in flags or ".plt.sec" in layout
    assert all(rule_at(report, offset) != "none" for offset in plt)


ARM64_PLTS = [*((linker, flags) for linker in LINKERS for flags in ("-Wl,-z,lazy", "-static")),
              *((linker, "-Wl,-z,force-bti,-z,pac-plt") for linker in ("bfd", "lld"))]


@pytest.mark.parametrize("linker, flags", ARM64_PLTS)
def test_plt_of_arm64(tmp_path, linker, flags):
    path = link(tmp_path / "program", "arm64", linker, "-O1", flags, SUBJECTS / "stubs.c")
    report, layout = parse(path, "-d", machine="arm64"), sections(path)
    code = run("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", "-j.plt", "-j.plt.got",
               "-j.iplt", path)
    instructions = re.findall(r"^ +(\w+):\t(\S+)", code, re.M)
    assert instructions
    pushed = 0
    for address, mnemonic in instructions:
        assert rule_at(report, offset_of(int(address, 16), layout)) == f"plain cfa=sp+{pushed}"
        pushed = {"stp": 16, "br": 0}.get(mnemonic, pushed)


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_stub_of_lazy_tls_descriptors(tmp_path, linker):
    """It is called like an entry and pushes like the header, so the linker's own CFI is wrong."""
    source = tmp_path / "tls.c"
    source.write_text("__thread int counter; int count(void) { return counter++; }\n")
    path = link(tmp_path / "library", "x86_64", linker, "-shared", "-fpic", "-mtls-dialect=gnu2",
                "-Wl,-z,lazy", source)
    stub = int(re.search(r"\(TLSDESC_PLT\) +(\w+)", run("readelf", "-d", path))[1], 16)
    code = run("objdump", "-d", f"--start-address={stub}", f"--stop-address={stub + 16}", path)
    report, layout = parse(path, "-d"), sections(path)
    for mnemonic, cfa in (("push", 8), ("jmp", 16)):
        address = int(re.search(rf"^ +(\w+):.*\b{mnemonic}", code, re.M)[1], 16)
        assert rule_at(report, offset_of(address, layout)) == f"plain cfa=sp+{cfa} ra=[cfa-8]"


def test_gap_is_the_go_text_of_a_program_whose_pclntab_is_too_old(tmp_path):
    path = Path(shutil.copy(CHECKOUT / "build/subjects/crossings", tmp_path))
    symbols = dict(line.split()[2::-2] for line in run("nm", "--defined-only", path).splitlines())
    layout = sections(path)
    first, last = (offset_of(int(symbols[name], 16) - less, layout)
                   for name, less in (("runtime.text", 0), ("runtime.etext", 1)))
    with open(path, "r+b") as file:
        file.seek(layout[".gopclntab"][1])
        file.write(b"\xfa")
    start, size = parse(path)["gap"]
    assert start <= first and last < start + size and size < last - first + 1024
