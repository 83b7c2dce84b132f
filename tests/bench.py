"""`make bench`: guest instructions that stacks cost, stock and loaded in one boot."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

from rig import kernels, real_programs, redis, sample_cost, stall, table_cost, whole_run
from rig.cache import RigError, say
from rig.cost import (DEEPEST, FRAME_POINTERS, FRAMELESS_ROWS, NO_FRAME_POINTERS, PREPARE, ROWS,
                      Row, loaded, measure, ratio_cells, sample)
from rig.guest import Guest
from rig.java import install_classes
from rig.module import TRACING, await_tables, guest_files, insmod, only, set_max_stack
from rig.profile import bpftrace
from rig.stepping import instructions_by_function

ALL_OFF = Row("kernel and 30 user frames, every parameter off", "perf both calls 30", 1.0)
MEMORY = Row("memory in KiB, with one CPU", "")
MAX_KIB = 640
REDIS = Row("redis: one request, with both stacks at each `sched_switch`", "")
PROFILE = Row("profile of `get_perf_callchain`, for 10 user frames", "perf user calls 10")
# The same call, 51 times in a row, would spend the allowance and hide what one stack costs.
NO_LIMIT = {"scan_limit": 100}
REQUESTS = 20000
OFF_CPU_TRACER = "tracepoint:sched:sched_switch { @[kstack, ustack] = count(); } END { clear(@); }"


def require_exact_counts(guest):
    (short, _), (long, _) = measure(guest, [Row("", f"none both spin {rounds}")
                                            for rounds in (1000, 2000)])
    if long - short != 2000:
        raise RigError(f"a loop of 2000 instructions was counted as {long - short}")


def kept_from_kmalloc(trace):
    """The bytes that loading took by kvmalloc or from the module's code, and did not free."""
    kept = {}
    for task, event, site, pointer, rest in re.findall(
            r"^ *(\S+).* (kmalloc|kfree)\w*: .*?call_site=(.*) ptr=(\S+)(.*)", trace, re.M):
        if event == "kfree":
            kept.pop(pointer, None)
        elif task.startswith("insmod") and re.search(r"kvmalloc|callchain_fix|^0xf{8}c", site):
            kept[pointer] = int(re.search(r"bytes_alloc=(\d+)", rest)[1])
    return sum(kept.values())


def load_and_weigh(guest):
    """The KiB of the module itself, and of what it has from vmalloc, kmalloc and for each CPU."""
    report = guest.run(f"""
        echo >{TRACING}/trace
        (cd {TRACING}/events; ls -d percpu/percpu_alloc_percpu kmem/kmalloc* kmem/kfree) |
            tr / : >{TRACING}/set_event
        {insmod(**NO_LIMIT)}
        echo >{TRACING}/set_event
        echo size=$(</sys/module/callchain_fix/coresize)
        # Its init code, which may have allocated, is gone and has no name.
        awk '$3 ~ /^0xffffffffc/ || $4 == "[callchain_fix]" {{ print "size=" $2 }}' \\
            /proc/vmallocinfo
        cat {TRACING}/trace""")
    sizes = re.findall(r"^(?: *insmod.* percpu_alloc_percpu: .*? )?size=(\d+)", report, re.M)
    return (sum(map(int, sizes)) + kept_from_kmalloc(report)) // 1024


def redis_request(guest):
    """The one CPU is never idle, so the time of a request is its instructions, the client's too."""
    report = guest.run(f"redis-benchmark --csv -t set -c 1 -n {REQUESTS}")
    return round(1e9 / float(report.splitlines()[-1].split(",")[1].strip('"')))


def warm_tables(guest):
    measure(guest, [FRAME_POINTERS])
    await_tables(guest)


def profile(guest):
    def step():
        return instructions_by_function(guest, "get_perf_callchain", f"cost {PROFILE.arguments}")

    stock = step()
    with loaded(guest, NO_LIMIT):
        warm_tables(guest)
        after = step()
    return [[f"profile: `{name}`", str(stock[name]), str(after[name]), "", ""]
            for name in stock + after]


def line(row, stock, after):
    return [row.title, *ratio_cells([stock, after], row.target, 2)]


def frameless(guest, rows):
    (stock, stock_size, _), = sample(guest, [FRAME_POINTERS])
    with loaded(guest, {"unwind_tables": 0, **NO_LIMIT}):
        samples = sample(guest, rows)
    for row, (instructions, size, frames) in zip(rows, samples):
        if row is NO_FRAME_POINTERS and len(frames) != 30:
            raise RigError(f"{row.title}: the stack has {len(frames)} frames")
        yield line(row, stock, instructions)
        yield line(Row("  in bytes", ""), stock_size, size)


def warm_stacks(guest, wanted):
    rows = [row for row in ROWS if re.search(wanted, row.title)]
    guest.run(PREPARE)
    set_max_stack(guest, DEEPEST)
    stock = measure(guest, rows + [ALL_OFF])
    kib = load_and_weigh(guest)
    warm_tables(guest)
    after = measure(guest, rows)
    guest.run("rmmod callchain_fix")
    with loaded(guest, only()):
        after += measure(guest, [ALL_OFF])
    for row, (before, _), (instructions, _) in zip(rows + [ALL_OFF], stock, after, strict=True):
        yield line(row, before, instructions)
    yield [MEMORY.title, "", str(kib), "", f"{MAX_KIB}{' MISSED' * (kib > MAX_KIB)}"]

    if picked := [row for row in FRAMELESS_ROWS if re.search(wanted, row.title)]:
        yield from frameless(guest, picked)
    if re.search(wanted, PROFILE.title):
        yield from profile(guest)
    if re.search(wanted, REDIS.title):
        set_max_stack(guest, 127)
        with redis.serving(guest), bpftrace(guest, OFF_CPU_TRACER):
            before = redis_request(guest)
            with loaded(guest, {}):
                redis_request(guest)
                await_tables(guest)
                yield line(REDIS, before, redis_request(guest))


TABLES = [
    ("one stack of a real program", sample_cost.COLUMNS, sample_cost.timer_samples),
    ("making the tables of one process", table_cost.MAKING_COLUMNS, table_cost.making),
    ("python3's stacks, for each sample", table_cost.DWARF_COLUMNS, table_cost.against_dwarf),
    ("under `perf record -g -F 4000`", whole_run.COLUMNS, whole_run.whole_runs),
    ("longest stall with 1,000 events, in thousands", stall.COLUMNS, stall.stalls),
    ("one warm stack", ["Stock", "Loaded", "Ratio", "Target"], warm_stacks),
]


def tables(kernel, wanted):
    lines = []
    files = guest_files(kernel) + real_programs.files_of(kernel.machine)
    with Guest(kernel, files, counting=True) as guest:
        # The other tables need perf, or programs in the assembly of x86-64.
        if not kernel.machine.triplet:
            require_exact_counts(guest)
            install_classes(guest)
        for title, columns, measure_rows in TABLES[:1] if kernel.machine.triplet else TABLES:
            rows = []
            for cells in measure_rows(guest, wanted):
                # A late failure then loses no figure.
                say(f"{kernel.name}: {' | '.join(cells)}")
                rows.append(cells)
            if rows:
                head = [f"{kernel.release}: {title}", *columns], ["---", *["--:"] * len(columns)]
                lines += ["", *(f"| {' | '.join(cells)} |" for cells in (*head, *rows))]
    return "\n".join(lines)


if __name__ == "__main__":
    try:
        with ThreadPoolExecutor(2) as pool:
            for text in pool.map(lambda kernel: tables(kernel, sys.argv[2]),
                                 kernels.select(sys.argv[1])):
                print(text, flush=True)
    except RigError as error:
        sys.exit(str(error))
