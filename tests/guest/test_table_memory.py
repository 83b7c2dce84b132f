"""What unwind tables may take from the host, and what a user's files can do to them."""

import re
import shutil
import struct

import pytest

from rig.cache import CHECKOUT, run
from rig.faults import ENOMEM, sabotage
from rig.module import (PARAMETERS, TRACING, await_tables, insmod, insmod_unlimited, read, switch,
                        verdict)
from rig.profile import RECORD
from rig.subjects import install, labelled
from rig.tables import (TABLES, counters, insmod_without_scans, install_places, modprobe, names,
                        pairs, with_decoys, worked_since, worker_times)
from rig.tools import tools_root

MIB = 1 << 20
ROOT, ALICE, MALLORY = 0, 1000, 2000
NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups"
# The module notes a table's use only this often.
USE_GRAIN_SECONDS = 0.02
WORKER_SHARE, WORKER_BURST_SECONDS = 0.2, 0.25
PT_LOAD, PF_X = 1, 1
# Of a 64-bit program header.
P_OFFSET, P_FILESZ = 8, 32

# The store is the same on every architecture.
pytestmark = [pytest.mark.kernels("5.10", "6.1", "7.3", "legacy", "6.1-i386", "6.1-arm64"),
              pytest.mark.slow_on("5.10")]
on_x86_64 = pytest.mark.kernels("6.1", "7.3")
on_one = pytest.mark.kernels("6.1")


@pytest.fixture(autouse=True)
def subjects(guest):
    install_places(guest)
    guest.run("mkdir -m 777 files")
    yield
    if not guest.failed:
        guest.run("rm -rf files")


def copies(guest, library, name, count=1):
    paths = [f"/tmp/files/{name}{number}" for number in range(count)]
    guest.run(f"tee {' '.join(paths)} </tmp/places/{library}.so >/dev/null")
    return paths


def visit(guest, *paths, user=ROOT):
    """One process samples itself in each file: at once, and when the tables are ready."""
    return labelled(guest.run(f"places/program visit {user} {' '.join(paths)}"))


def exact(printed, label):
    return [seen == true for seen, true in pairs(printed, label)]


def with_tables(guest, paths):
    known = dict(names(guest))
    return [path for path in paths if path in known and known[path].verdict == "table"]


def test_table_outlives_its_process_and_is_counted(guest):
    guest.run(insmod_without_scans(scan_limit=0))
    [path] = copies(guest, "large", "shared")
    first = visit(guest, path)
    before = counters(guest)
    second = visit(guest, path, user=ALICE)
    assert exact(first, "first") + exact(first, "ready") == [False, True]
    assert exact(second, "first") == [True]

    after, entries = counters(guest), [entry for _, entry in names(guest)]
    assert after["made"] == before["made"] == after["files"]
    assert after["files"] == sum(entry.verdict == "table" for entry in entries)
    assert after["bytes"] == sum(entry.bytes for entry in entries)


@on_x86_64
def test_one_sample_asks_for_all_files_of_a_busy_process(guest):
    guest.run(insmod_without_scans())
    printed = labelled(guest.run("places/places crowded places/chain.so"))
    assert exact(printed, "first") + exact(printed, "ready") == [False, True]


@on_x86_64
def test_table_is_small_beside_its_text(guest, record_property):
    guest.run(insmod_without_scans())
    visit(guest, *copies(guest, "chain", "small"))
    shares = {}
    for path, entry in names(guest):
        if path.startswith("/usr/"):
            headers = run("readelf", "--wide", "--segments", tools_root() / path[1:])
            shares[path] = entry.bytes / int(re.search(r"(\w+) \w+ R E ", headers)[1], 16)
    record_property("figures", "\n".join(f"{path}: {share:.1%}" for path, share in shares.items()))
    assert len(shares) == 2 and max(shares.values()) <= 0.15


@on_x86_64
def test_nothing_is_read_without_a_profiler(guest):
    def work_of_module(script):
        return guest.run(f"""
            echo >{TRACING}/trace; echo workqueue:workqueue_execute_start >{TRACING}/set_event
            ({script}; sleep 0.2) >/dev/null
            echo >{TRACING}/set_event; grep -F '[callchain_fix]' {TRACING}/trace || true""")

    guest.run(insmod())
    assert work_of_module("ls; sqlite3 :memory: 'select 1'") == ""
    assert names(guest) == []
    assert work_of_module("places/program own") != ""
    known = names(guest)
    # A second after its last file, the worker looks whether any is still waiting.
    guest.run("sleep 1.2")
    assert work_of_module("ls") == ""
    assert names(guest) == known != []


@pytest.mark.slow_on("legacy")
def test_least_recently_used_table_goes_first(guest):
    guest.run(insmod_without_scans(table_memory=1))
    old, new = copies(guest, "large", "old", 5), copies(guest, "large", "new", 5)
    visit(guest, *old)
    assert with_tables(guest, old) == old
    guest.run(f"sleep {USE_GRAIN_SECONDS}")
    assert all(exact(visit(guest, old[0], *new), "ready"))

    by_use = [*old[1:], old[0], *new]
    kept = with_tables(guest, by_use)
    assert old[0] in kept and kept == by_use[-len(kept):] != by_use
    assert 0.8 * MIB < counters(guest)["bytes"] <= MIB
    again = visit(guest, old[0], old[1])
    assert (exact(again, "first"), exact(again, "ready")) == ([True, False], [True, True])


@on_x86_64
def test_lower_cap_holds_at_once(guest):
    guest.run(insmod_without_scans())
    visit(guest, *copies(guest, "large", "many", 12))
    for bad in ("0", "-1", "1M", "99999999"):
        assert "Invalid argument" in guest.attempt(f"echo {bad} >{PARAMETERS}/table_memory").stderr
    assert guest.run(f"cat {PARAMETERS}/table_memory") == "64\n"
    assert counters(guest)["bytes"] > MIB
    switch(guest, table_memory=1)
    assert 0.8 * MIB < counters(guest)["bytes"] <= MIB


def test_reclaim_takes_tables_and_samples_bring_them_back(guest):
    guest.run(insmod_without_scans())
    paths = copies(guest, "large", "reclaimed", 2)
    visit(guest, *paths)
    guest.run("echo 2 >/proc/sys/vm/drop_caches")
    assert with_tables(guest, paths) == []
    again = visit(guest, *paths)
    assert (exact(again, "first"), exact(again, "ready")) == ([False] * 2, [True] * 2)


@on_one
def test_reclaim_takes_the_least_recently_used(guest):
    guest.run(insmod_without_scans())
    paths = copies(guest, "large", "pressed", 30)
    visit(guest, *paths)
    guest.run(f"sleep {USE_GRAIN_SECONDS}")
    visit(guest, paths[0])
    assert counters(guest)["evicted"] == 0
    # Light reclaim asks nothing of so small a cache, and thorough reclaim asks for all of it. So
    # the shrinker finds its lock taken after two batches.
    guest.run(f"""
        {sabotage("mutex_trylock", 0)} spared=2
        mkdir files/cgroup; busybox mount -t cgroup2 none files/cgroup
        ! echo 2G >files/cgroup/memory.reclaim
        busybox umount files/cgroup""")
    by_use = [*paths[1:], paths[0]]
    kept = with_tables(guest, by_use)
    assert 0 < len(kept) < len(paths) and kept == by_use[-len(kept):]


@on_x86_64
@pytest.mark.parametrize("user", [MALLORY, ROOT], ids=["user", "root"])
def test_only_root_evicts_everyones_tables(guest, user):
    guest.run(insmod_without_scans(table_memory=1))
    visit(guest, *copies(guest, "chain", "roots"))
    alices = copies(guest, "large", "alices", 2)
    visit(guest, *alices, user=ALICE)
    assert dict(names(guest))[alices[0]].uid == ALICE
    assert all(exact(visit(guest, *copies(guest, "large", "flood", 12), user=user), "ready"))
    assert counters(guest)["evicted"] > 4
    assert exact(visit(guest, *alices, user=ALICE), "first") == [user != ROOT] * 2


@on_x86_64
def test_names_are_for_root_and_stay_text(guest):
    guest.run(rf"""
        {insmod_without_scans()}
        name=/tmp/files/$'secret\ntable 1 0 \e[2J\\\377'
        cp places/chain.so "$name"; places/program visit {ALICE} "$name" """)
    assert re.fullmatch(r"(\w+ \d+ \d+ [ -~]+\n)+", guest.run(f"cat {TABLES}/names"))
    assert dict(names(guest))["/tmp/files/secret\ntable 1 0 \x1b[2J\\\xff"].uid == ALICE

    outcome = guest.attempt(f"{NOBODY} grep -r . {TABLES}")
    assert outcome.stderr == f"grep: {TABLES}/names: Permission denied\n"
    assert "secret" not in outcome.stdout + guest.run(f"{NOBODY} callchain-fix status --json")


def forge(guest, field, value):
    """chain.so, with one field changed in the program header of its text."""
    image = bytearray((CHECKOUT / "build/places/chain.so").read_bytes())
    start, size, count = struct.unpack_from("<32xQ14xHH", image)
    for header in range(start, start + size * count, size):
        kind, flags = struct.unpack_from("<II", image, header)
        if kind == PT_LOAD and flags & PF_X:
            struct.pack_into("<Q", image, header + field, value)
    (guest.work / "forged.so").write_bytes(image)
    guest.run("cp /work/forged.so files/refused")


def copy_huge(guest):
    """Its table takes over a MiB."""
    shutil.copy(CHECKOUT / "build/places/huge.so", guest.work)
    guest.run("cp /work/huge.so files/refused")


def make_too_large(guest):
    forge(guest, P_FILESZ, 1025 * MIB)
    guest.run("truncate --size 1026M files/refused")


REFUSED = {
    "no_unwind_data": lambda guest: guest.run("cp places/bare.so files/refused"),
    "malformed": lambda guest: forge(guest, P_OFFSET, (1 << 64) - 4096),
    "too_large": make_too_large,
    "no_memory": copy_huge,
    "unreadable": lambda guest: guest.run(f"""
        cp places/chain.so files/refused; {sabotage("shmem_read_mapping_page_gfp", -5)}"""),
}


@on_x86_64
@pytest.mark.parametrize("reason", REFUSED)
def test_refused_file_is_not_asked_for_again(guest, reason):
    path = "/tmp/files/refused"
    guest.run(insmod_without_scans(table_memory=1))
    others = copies(guest, "chain", "other")
    visit(guest, *others)
    before = counters(guest)
    REFUSED[reason](guest)
    printed = visit(guest, path, path, path)
    assert not any(exact(printed, "ready")) and with_decoys(printed) == []
    assert dict(names(guest))[path].verdict == reason
    assert counters(guest)[reason] == before[reason] + 1
    assert exact(visit(guest, *others), "first") == [True]
    switch(guest, frameless=1)
    assert exact(visit(guest, path), "first") == [True]


def test_file_that_is_mapped_writable_loses_its_table(guest):
    guest.run(insmod_without_scans())
    [path] = copies(guest, "chain", "writable")
    printed = labelled(guest.run(f"places/places writable {path} places/wide.so"))
    assert exact(printed, "ready") == [True, False] and with_decoys(printed) == []
    assert counters(guest)["writable"] == 1
    printed = visit(guest, path)
    assert exact(printed, "ready") == [True] and with_decoys(printed) == []


@on_x86_64
def test_hugetlbfs_is_left_to_the_scan(guest):
    printed = labelled(guest.run(f"""
        {insmod_unlimited()}
        echo 2 >/proc/sys/vm/nr_hugepages; trap 'echo 0 >/proc/sys/vm/nr_hugepages' EXIT
        places/places hugetlbfs places/chain.so"""))
    assert exact(printed, "ready") == [True]
    assert counters(guest)["file_system"] == 1


@on_x86_64
def test_lying_table_misleads_only_about_its_file(guest):
    guest.run(insmod_without_scans())
    assert with_decoys(visit(guest, "places/lying.so"))
    assert exact(visit(guest, "places/chain.so"), "ready") == [True]
    printed = labelled(guest.run("places/places kernel-decoy places/lying.so"))
    assert max(address for stack in printed["ready"] for address in stack) < 1 << 47


def test_table_neither_holds_its_file_system_nor_serves_the_next(guest):
    guest.run(insmod_without_scans())
    for library in ("chain", "wide"):
        printed = labelled(guest.run(f"""
            busybox mount -t tmpfs tmpfs files; cp places/{library}.so files/mounted
            places/program visit {ROOT} files/mounted
            busybox umount files"""))
        assert exact(printed, "first") + exact(printed, "ready") == [False, True]
        assert with_decoys(printed) == [] and with_tables(guest, ["/tmp/files/mounted"])


@on_x86_64
def test_stalled_fuse_server_delays_neither_other_files_nor_rmmod(guest):
    guest.run(f"""
        {modprobe(guest, "fuse")}
        mkdir -p stress-mount; touch stress-counters; {insmod_without_scans()}""")
    with guest.background(f"exec {RECORD} -g -F 999 abuse-files 1 1 fuse",
                          until=f"grep 'stress-mount/specimen$' {TABLES}/names") as output:
        assert [entry.verdict for path, entry in names(guest)
                if path.endswith("stress-mount/specimen")] == ["file_system"]
        assert exact(visit(guest, *copies(guest, "chain", "other")), "ready") == [True]
        guest.run("timeout 10 rmmod callchain_fix")
        # The server complains of a read that none of its own processes has caused.
        assert guest.run(f"cat {output}") == ""


@on_x86_64
def test_command_that_ends_before_the_worker_runs_gives_its_sampled_file(guest):
    install(guest, "getppid")
    guest.run(f"""
        {insmod_without_scans()}
        mask=/sys/devices/virtual/workqueue/cpumask; usual=$(<$mask)
        echo 1 >$mask; taskset 1 chrt --fifo 1 getppid >/dev/null; echo $usual >$mask""")
    await_tables(guest)
    # The vDSO would be listed if the worker had met the process.
    assert [(path, entry.verdict) for path, entry in names(guest)] == [
        ("/tmp/bin/getppid", "table")]


def uptime(guest):
    return float(guest.run("cat /proc/uptime").split()[0])


@on_x86_64
def test_flood_of_files_takes_a_bounded_share_and_delays_nobody(guest, record_property):
    copy_huge(guest)
    [small] = copies(guest, "chain", "small")
    guest.run(f"""
        tee files/flood{{1..4}} <files/refused >/dev/null; chown {MALLORY} files/flood*
        {insmod_without_scans()}""")
    with guest.background(f"exec places/program flood {MALLORY} files/flood*",
                          until=f"grep flood {TABLES}/names"):
        start, before = uptime(guest), worker_times(guest)
        guest.run("sleep 6")
        worked, passed = worked_since(guest, before) / 1e9, uptime(guest) - start
        # The visit itself would wait for an empty queue.
        guest.run(f"""
            places/program visit {ALICE} {small} >/dev/null &
            timeout 10 sh -c "until grep '^table .*{small}' {TABLES}/names; do sleep 0.2; done"
            timeout 10 rmmod callchain_fix; wait""")
    record_property("figures", f"the worker ran for {worked:.2f} s of {passed:.2f} s")
    assert WORKER_SHARE * passed / 2 < worked < WORKER_SHARE * passed + 2 * WORKER_BURST_SECONDS


ACTIVE_WITH = {
    "user_caller=1": {"unwind_tables", "frameless"},
    "frameless=0": {"unwind_tables"},
    "unwind_tables=0": {"frameless"},
    "user_caller=0": set(),
    "user_caller=0 frameless=1": {"frameless"},
    "unwind_tables=1 user_caller=0": {"unwind_tables"},
}


@on_one
@pytest.mark.parametrize("line", ACTIVE_WITH)
def test_stored_settings_keep_their_effect(guest, line):
    active = ACTIVE_WITH[line]

    def check():
        states = read(guest, "state")
        assert {name for name in ("unwind_tables", "frameless")
                if states[name] == "active"} == active
        # Only frameless passes deep-bare.so, and only a table passes code that is not in memory.
        printed = labelled(guest.run("places/places dropped places/chain.so"))
        assert exact(printed, "ready") == ["unwind_tables" in active]
        assert exact(visit(guest, "places/deep-bare.so"), "ready") == ["frameless" in active]

    guest.run(f"{insmod_unlimited()} {line}")
    check()
    guest.run(f"rmmod callchain_fix; {insmod_unlimited()}")
    switch(guest, **dict(setting.split("=") for setting in line.split()))
    check()


@pytest.mark.parametrize("function, result, nth, refused", [
    # Each of the two CPUs has a workspace, and then a block for each of the fixups.
    pytest.param("kvmalloc_node", 0, 4, "frameless", marks=on_x86_64),
    pytest.param("kvmalloc_node", 0, 6, "unwind_tables", marks=on_x86_64),
    pytest.param("alloc_workqueue", 0, 0, "unwind_tables", marks=on_x86_64),
    pytest.param("register_shrinker", ENOMEM, 0, "unwind_tables", marks=on_one),
    pytest.param("shrinker_alloc", 0, 0, "unwind_tables", marks=pytest.mark.kernels("7.3"))])
def test_lack_of_memory_does_not_fail_the_load(guest, function, result, nth, refused):
    def is_repaired():
        place = "loaded places/bare.so" if refused == "frameless" else "dropped places/chain.so"
        return exact(labelled(guest.run(f"places/places {place}")), "ready") == [True]

    guest.run(f"""
        {sabotage(function, result, nth)}; {insmod_without_scans(frameless=1)}; rmmod saboteur""")
    assert [name for name, state in read(guest, "state").items()
            if state == "unsupported"] == [refused]
    assert "-ENOMEM" in read(guest, "reason")[refused]
    assert verdict(guest, "uretprobe_tail_call") == "right" and not is_repaired()
    switch(guest, **{refused: 1})
    assert is_repaired()
