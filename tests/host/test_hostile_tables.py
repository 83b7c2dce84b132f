"""The parser of unwind tables on files that lie, or that ask for too much.

On every run the tool also asserts that no read leaves the file, and that memory stays within its
bound and is all given back.
"""

from struct import pack

import pytest

from rig.cache import CHECKOUT, run
from rig.handmade_elf import (ADVANCE, AT_ENTRY, EXECUTE, PT_LOAD, READ, TEXT, HandmadeElf,
                              cfa_offset)
from rig.table_tool import parse

MIB = 1 << 20
REMEMBER, RESTORE = b"\x0a", b"\x0b"


def from_sp(offset):
    return f"plain cfa=sp+{offset} ra=[cfa-8]"


def two_functions(text_size=0x1000):
    elf = HandmadeElf(text_size)
    elf.add_fde(TEXT, 16, ADVANCE + cfa_offset(16))
    elf.add_fde(TEXT + 32, 16)
    return elf


@pytest.fixture
def path(tmp_path):
    """Some of the files are large."""
    yield tmp_path / "file"
    (tmp_path / "file").unlink(missing_ok=True)


@pytest.mark.parametrize("listed", [True, False])
def test_sound_file(path, listed):
    report = parse(two_functions().write(path, listed), "-d")
    assert report["rows"] == [[0, "none"], [TEXT, from_sp(8)], [TEXT + 1, from_sp(16)],
                              [TEXT + 16, "none"], [TEXT + 32, from_sp(8)], [TEXT + 48, "none"]]
    assert report["gap"] == [TEXT + 48, 0x1000 - 48]


@pytest.mark.parametrize("offset, data, verdict", [
    pytest.param(0, b"#!", "no unwind data", id="magic"),
    pytest.param(5, b"\2", "no unwind data", id="big-endian"),
    pytest.param(18, b"\xb7", "no unwind data", id="machine"),
    pytest.param(32, pack("<q", -8), "malformed", id="e_phoff"),
    pytest.param(54, b"\1", "malformed", id="e_phentsize"),
    pytest.param(64 + 8, pack("<q", -1), "malformed", id="p_offset"),
    pytest.param(64 + 32, pack("<q", -TEXT), "malformed", id="p_filesz"),
    pytest.param(40, pack("<q", -64) + pack("<I6H", 0, 64, 56, 3, 64, 0xffff, 1), "made",
                 id="e_shoff")])
def test_lying_header(path, offset, data, verdict):
    with open(two_functions().write(path), "r+b") as file:
        file.seek(offset)
        file.write(data)
    assert parse(path)["verdict"] == verdict


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("offset, data", [
    pytest.param(0, pack("<I", MIB), id="length"),
    pytest.param(0, pack("<iq", -1, -12), id="long length"),
    pytest.param(0, pack("<I", 6), id="short length"),
    pytest.param(4, pack("<i", -64), id="CIE ahead"),
    pytest.param(4, pack("<I", 4), id="own CIE"),
    pytest.param(4, pack("<I", 0x800), id="CIE in the text"),
    pytest.param(16, b"\x7f", id="augmentation")])
def test_lying_fde(path, listed, offset, data):
    elf = two_functions()
    elf.patch(elf.fdes[0] + offset, data)
    assert parse(elf.write(path, listed))["verdict"] == "malformed"


def test_lying_list_of_fdes(path):
    assert parse(two_functions().write(path, count=3))["verdict"] == "malformed"
    elf = two_functions()
    for address in (elf.fdes[0] + 4, elf.first_cie, 1 << 31):
        elf.fdes[2:] = [address]
        assert parse(elf.write(path))["verdict"] == "malformed"


@pytest.mark.parametrize("instructions", [
    pytest.param(b"\x3f", id="unknown opcode"),
    pytest.param(RESTORE, id="nothing remembered"),
    pytest.param(REMEMBER * 17, id="too much remembered"),
    pytest.param(cfa_offset(1 << 32 | 8), id="far CFA"),
    pytest.param(b"\x0e" + b"\x80" * 20 + b"\0", id="endless number"),
    pytest.param(b"\x0c\x63\x08", id="unknown register"),
    pytest.param(b"\x01" + pack("<I", TEXT), id="backwards"),
    pytest.param(b"\x0f\x7f\x77\x08", id="expression past the end"),
    pytest.param(b"\x0f\x05\x77\x08\x2f\xfd\xff", id="expression that loops"),
    pytest.param(b"\x0f\x12\x77\x08" + b"\x12" * 16, id="expression too deep"),
    pytest.param(b"\x0f\x09\x0e" + pack("<q", -1 << 31), id="CFA in the kernel")])
def test_bad_instruction_costs_only_the_rest_of_its_function(path, instructions):
    elf = HandmadeElf(text_size=64)
    elf.add_fde(TEXT, 32, ADVANCE + instructions)
    elf.add_fde(TEXT + 32, 32)
    report = parse(elf.write(path), "-d")
    assert report["rows"][1:] == [[TEXT, from_sp(8)], [TEXT + 1, "none"], [TEXT + 32, from_sp(8)],
                                  [TEXT + 64, "none"]]
    assert report["gap"][1] == 0


def test_fdes_give_rules_only_to_text_and_the_later_start_counts(path):
    elf = HandmadeElf()
    elf.add_fde(TEXT + 0xff0, 1 << 31, cfa_offset(32))
    elf.add_fde(TEXT, 0x1000, cfa_offset(16))
    elf.add_fde(TEXT, 0x1000, cfa_offset(24))
    elf.add_fde(elf.eh_frame, 16)
    elf.add_fde(TEXT + 16, 16, cie=elf.add_cie(letters=b"zQ"))
    assert parse(elf.write(path), "-d")["rows"][1:] == [
        [TEXT, from_sp(16)], [TEXT + 0xff0, from_sp(32)], [TEXT + 0x1000, "none"]]


def test_rules_beyond_the_last_number_are_declined(path):
    count, numbers = 17000, (1 << 14) - 1
    elf = HandmadeElf(text_size=MIB)
    elf.add_fde(TEXT, count, b"".join(cfa_offset(8 + 8 * i) + ADVANCE for i in range(count)))
    assert parse(elf.write(path), "-d")["rows"][1:] == [
        *([TEXT + i, from_sp(8 + 8 * i)] for i in range(numbers)), [TEXT + numbers, "none"]]


def test_longest_function(path):
    elf = HandmadeElf(text_size=MIB)
    elf.add_fde(TEXT, MIB, b"\x04" + pack("<I", MIB - 1) + cfa_offset(16))
    assert parse(elf.write(path), "-d")["rows"][1:] == [
        [TEXT, from_sp(8)], [TEXT + MIB - 1, from_sp(16)], [TEXT + MIB, "none"]]


def with_segments(path, count):
    elf = two_functions()
    elf.more_segments = [(PT_LOAD, READ | EXECUTE, TEXT, 1)] * (count - 2)
    return elf.write(path)


def with_long_record(path, size):
    elf = two_functions()
    elf.patch(elf.fdes[1], pack("<I", size))
    with open(elf.write(path), "r+b") as file:
        file.truncate(elf.eh_frame + 2 * size)
        file.seek(64 + 56 + 32)
        file.write(pack("<Q", 2 * size))
    return path


@pytest.mark.parametrize("write", [
    pytest.param(lambda path: with_segments(path, 65), id="segments"),
    pytest.param(lambda path: two_functions(1024 * MIB + 1).write(path), id="text"),
    pytest.param(lambda path: two_functions().write(path, count=4 * MIB + 1), id="FDEs"),
    pytest.param(lambda path: with_long_record(path, 128 * MIB), id="eh_frame")])
def test_file_past_a_limit_is_refused_at_once(path, write):
    report = parse(write(path))
    assert report["verdict"] == "too large" and report["read"] <= 8192


def test_files_at_the_limits(path):
    assert parse(with_segments(path, 64))["verdict"] == "made"
    elf = two_functions(1024 * MIB)
    elf.add_fde(TEXT + 1024 * MIB - 1, 1)
    report = parse(elf.write(path), sanitized=False)
    assert report["gap"] == [TEXT + 48, 1024 * MIB - 49]
    assert report["yields"] >= report["size"] / 8192


def test_table_larger_than_its_text_is_refused(path):
    elf = HandmadeElf(text_size=MIB // 4)
    elf.add_fde(TEXT, MIB // 4, (cfa_offset(8) + ADVANCE + cfa_offset(16) + ADVANCE) * (MIB // 8))
    assert parse(elf.write(path))["verdict"] == "too large"


def add_nops(elf, count):
    elf.add_fde(TEXT, 16, b"\x2e\1" * 8 * count)


def add_rows(elf, count):
    elf.add_fde(TEXT, elf.text_size, (cfa_offset(8) + b"\x44" + cfa_offset(16) + b"\x44") * count)


def add_unusual_rules(elf, count):
    elf.add_fde(TEXT, elf.text_size, b"\x0d\0" + b"".join(cfa_offset(i) + ADVANCE * 4
                                                          for i in range(2 * count)))


def add_long_expressions(elf, count):
    elf.add_fde(TEXT, 16, (b"\x0f\x20\x77\x08" + b"\x31\x22" * 15) * count)


def add_falling_fdes(elf, count):
    for i in range(count):
        elf.add_fde(TEXT + 8 * (count - i), 4)


def add_fdes_in_no_segment(elf, count):
    elf.more_segments = [(PT_LOAD, READ | EXECUTE, TEXT, 1)] * 62
    elf.add_fde(TEXT, 16)
    for _ in range(count):
        elf.add_fde(1 << 30, 4)


def add_one_fde_often(elf, count):
    elf.add_fde(TEXT, 16, b"\x2e\1" * count)
    elf.fdes *= count


def add_more_cies_than_are_cached(elf, count):
    cies = [elf.add_cie(AT_ENTRY + b"\x2e\1" * 240) for _ in range(17)]
    for i in range(count):
        elf.add_fde(TEXT + i, 1, cie=cies[i % len(cies)])


def add_expressions_of_the_address(elf, count):
    for i in range(count):
        elf.add_fde(TEXT + i, elf.text_size, bytes([0x0f, 7, 0x77, 8, 0x80, 0, 0x31, 0x1a, 0x22]))


@pytest.mark.parametrize("add", [
    add_nops, add_rows, add_unusual_rules, add_long_expressions, add_falling_fdes,
    add_fdes_in_no_segment, add_one_fde_often, add_more_cies_than_are_cached,
    add_expressions_of_the_address])
def test_work_is_linear_and_yields(path, tmp_path, add):
    """Counts instructions, which unlike time do not depend on what else runs."""
    def cost(count):
        elf = HandmadeElf(text_size=MIB)
        add(elf, count)
        report = parse(elf.write(path), sanitized=False)
        assert report["verdict"] == "made"
        run("valgrind", "--tool=callgrind", "--toggle-collect=make_table",
            "--callgrind-out-file=counts", CHECKOUT / "build/host/fast-table-x86", path,
            cwd=tmp_path)
        instructions = int((tmp_path / "counts").read_text().split("totals:")[1])
        assert instructions / report["yields"] < 100000
        return instructions

    assert cost(4000) < 4.2 * cost(1000)


def test_cies_that_are_read_again_count_towards_the_limit(path):
    elf = HandmadeElf(text_size=MIB)
    cies = [elf.add_cie(AT_ENTRY + b"\x2e\1" * 2048) for _ in range(17)]
    for i in range(128 * MIB // 4096):
        elf.add_fde(TEXT + i, 1, cie=cies[i % len(cies)])
    assert parse(elf.write(path), sanitized=False)["verdict"] == "too large"


def test_room():
    path = "/usr/lib/x86_64-linux-gnu/libc.so.6"
    size = parse(path)["size"]
    assert [parse(path, "-r", room)["verdict"] for room in (size, size - 1, 0)] == [
        "made", "no memory", "no memory"]


def test_each_call_of_the_source_can_fail():
    path = CHECKOUT / "build/table-seeds-x86/x86_64.bfd"
    whole = parse(path, "-d")
    reports = [parse(path, "-d", "-f", call) for call in range(1, whole["calls"] + 1)]
    # The last call is a yield while memory is given back, which is too late to matter.
    assert {report["verdict"] for report in reports[:-1]} == {"no memory", "unreadable"}
    assert reports[-1]["rows"] == whole["rows"]


@pytest.mark.parametrize("target, seeds", [("table", "x86"), ("table-arm64", "arm64")])
def test_seeded_fuzzing_of_the_parser(tmp_path, target, seeds):
    output = run(CHECKOUT / f"build/fuzz-{target}", "-seed=1", "-runs=20000", "-max_len=8192",
                 tmp_path, CHECKOUT / f"build/table-seeds-{seeds}", cwd=tmp_path)
    assert "Done 20000 runs" in output
