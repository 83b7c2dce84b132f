"""`make bench`: guest instructions for one stack, stock and loaded in one boot."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

from rig import kernels, redis
from rig.cache import RigError, say
from rig.cost import DEEPEST, FRAME_POINTERS, FRAMELESS_ROWS, PREPARE, ROWS, Row, measure, sample
from rig.guest import Guest
from rig.module import TRACING, guest_files, insmod, only, set_max_stack
from rig.profile import bpftrace
from rig.stepping import instructions_by_function

ALL_OFF = Row("kernel and 30 user frames, every parameter off", "perf both calls 30", 1.0)
MEMORY = Row("memory in KiB, with one CPU", "")
MAX_KIB = 256
REDIS = Row("redis: one request, with both stacks at each `sched_switch`", "")
PROFILE = Row("profile of `get_perf_callchain`, for 10 user frames", "perf user calls 10")
REQUESTS = 20000
OFF_CPU_TRACER = "tracepoint:sched:sched_switch { @[kstack, ustack] = count(); } END { clear(@); }"


def require_exact_counts(guest):
    (short, _), (long, _) = measure(guest, [Row("", f"none both spin {rounds}")
                                            for rounds in (1000, 2000)])
    if long - short != 2000:
        raise RigError(f"a loop of 2000 instructions was counted as {long - short}")


def load_and_weigh(guest):
    """The KiB of the module itself, of what it has from vmalloc, and of its per-CPU memory."""
    event = f"{TRACING}/events/percpu/percpu_alloc_percpu/enable"
    report = guest.run(f"""
        echo >{TRACING}/trace; echo 1 >{event}; {insmod()}; echo 0 >{event}
        echo size=$(</sys/module/callchain_fix/coresize)
        # Its init code, which has allocated, is gone and has no name.
        awk '$3 ~ /^0xffffffffc/ {{ print "size=" $2; found = 1 }} END {{ exit !found }}' \\
            /proc/vmallocinfo
        grep insmod {TRACING}/trace""")
    return sum(map(int, re.findall(r"\bsize=(\d+)", report))) // 1024


def redis_request(guest):
    """The one CPU is never idle, so the time of a request is its instructions, the client's too."""
    report = guest.run(f"redis-benchmark --csv -t set -c 1 -n {REQUESTS}")
    return round(1e9 / float(report.splitlines()[-1].split(",")[1].strip('"')))


def profile(guest):
    def step():
        return instructions_by_function(guest, "get_perf_callchain", f"cost {PROFILE.arguments}")

    stock = step()
    guest.run(insmod())
    loaded = step()
    guest.run("rmmod callchain_fix")
    return [f"| profile: `{name}` | {stock[name]} | {loaded[name]} | | |"
            for name in stock + loaded]


def line(row, stock, loaded):
    ratio = loaded / stock
    target = "" if row.target is None else f"{row.target:.2f}" + (
        " MISSED" if round(ratio, 2) > row.target else "")
    return f"| {row.title} | {stock:,} | {loaded:,} | {ratio:.2f} | {target} |"


def frameless(guest, rows):
    (stock, stock_size, _), = sample(guest, [FRAME_POINTERS])
    guest.run(insmod(frameless=1))
    samples = sample(guest, rows)
    guest.run("rmmod callchain_fix")
    for row, (_, _, frames) in zip(rows, samples):
        if row.target and len(frames) != 30:
            raise RigError(f"{row.title}: the stack has {len(frames)} frames")
    return [text for row, (instructions, size, _) in zip(rows, samples) for text in (
        line(row, stock, instructions), line(Row("  in bytes", ""), stock_size, size))]


def table(kernel, wanted):
    say(f"{kernel.name}: counting instructions")
    rows = [row for row in ROWS if re.search(wanted, row.title)]
    with Guest(kernel, guest_files(kernel), counting=True) as guest:
        guest.run(PREPARE)
        set_max_stack(guest, DEEPEST)
        require_exact_counts(guest)
        stock = measure(guest, rows + [ALL_OFF])
        kib = load_and_weigh(guest)
        loaded = measure(guest, rows)
        guest.run(f"rmmod callchain_fix; {insmod(**only())}")
        loaded += measure(guest, [ALL_OFF])
        guest.run("rmmod callchain_fix")
        lines = [line(row, before, after) for row, (before, _), (after, _)
                 in zip(rows + [ALL_OFF], stock, loaded, strict=True)]
        lines.append(f"| {MEMORY.title} | | {kib} | | {MAX_KIB}{' MISSED' * (kib > MAX_KIB)} |")

        if picked := [row for row in FRAMELESS_ROWS if re.search(wanted, row.title)]:
            lines += frameless(guest, picked)
        if re.search(wanted, PROFILE.title):
            lines += profile(guest)
        if re.search(wanted, REDIS.title):
            set_max_stack(guest, 127)
            with redis.serving(guest), bpftrace(guest, OFF_CPU_TRACER):
                before = redis_request(guest)
                guest.run(insmod())
                lines.append(line(REDIS, before, redis_request(guest)))
    return "\n".join([f"\n| {kernel.release} | Stock | Loaded | Ratio | Target |",
                      "|---|--:|--:|--:|--:|", *lines])


if __name__ == "__main__":
    try:
        with ThreadPoolExecutor(2) as pool:
            for text in pool.map(lambda kernel: table(kernel, sys.argv[2]),
                                 map(kernels.with_tools, kernels.select(sys.argv[1]))):
                print(text, flush=True)
    except RigError as error:
        sys.exit(str(error))
