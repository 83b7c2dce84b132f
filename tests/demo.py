"""`make demo`: perf's and bpftrace's stacks in a guest, before and after insmod."""

import sys
from itertools import zip_longest

from rig import compiler, kernels, redis
from rig.cache import RigError, say
from rig.guest import Guest
from rig.module import insmod
from rig.profile import RECORD, bpftrace, named_stacks, perf_script_stacks

REQUEST = "/usr/bin/redis-cli set key value"
SOMEONES_PROBE = f"uretprobe:{redis.SERVER}:processCommand {{ @commands = count(); }}"
PROGRAM = f"""
    uretprobe:{redis.SERVER}:addReply {{ printf("%s", ustack(8)); }}
    tracepoint:net:net_dev_queue /comm == "redis-server"/ {{ printf("%s", kstack(5)); }}"""
COMPILER_PROBE = "perf probe -x bin/cc1 --no-demangle probe:allocate=_Z9ira_colorv"
WIDTH = 44


def compiler_stack(guest):
    guest.run(f"{RECORD} -g -e probe:allocate -- {compiler.COMPILE} -O0")
    return named_stacks(guest)[0]


def redis_stacks(guest):
    guest.run(f"{RECORD} -a -g -e probe:reply__return -- {REQUEST}")
    by_perf = perf_script_stacks(guest)[0][:9]
    with bpftrace(guest, PROGRAM) as stacks:
        guest.run(REQUEST)
    user, kernel, *_ = stacks
    return {"perf record -g": by_perf, "bpftrace ustack": user, "bpftrace kstack": kernel}


def show(title, before, after):
    print(f"\n{title}\n  {'stock kernel':{WIDTH}}  after insmod\n  {'-' * WIDTH}  {'-' * WIDTH}")
    for old, new in zip_longest(before, after, fillvalue=""):
        print(f"  {old:{WIDTH}}{' ' if old == new else '*'} {new}")


def show_compiler(guest):
    say("profiling Debian's C compiler, cc1, which has no frame pointers")
    compiler.prepare(guest)
    guest.run(COMPILER_PROBE)
    profile_before, before = compiler.profile(guest), compiler_stack(guest)
    say("insmod callchain_fix.ko; profiling it again")
    guest.run(insmod())
    profile_after, after = compiler.profile_with_tables(guest), compiler_stack(guest)
    guest.run("rmmod callchain_fix")
    show("perf record -g, at a probe in the register allocator", before, after)
    print(f"\nperf record -g, by a timer\n  stock kernel: {profile_before.summary}\n"
          f"  after insmod: {profile_after.summary}\n", flush=True)


def show_redis(guest):
    say("rmmod callchain_fix; starting redis, which has frame pointers")
    with redis.serving(guest), bpftrace(guest, SOMEONES_PROBE):
        say("another tool now has a uretprobe on redis's processCommand; taking stacks")
        guest.run(f"perf probe -x {redis.SERVER} probe:reply=addReply%return")
        before = redis_stacks(guest)
        say("insmod callchain_fix.ko; taking the same stacks")
        guest.run(insmod())
        after = redis_stacks(guest)
    for title in before:
        show(title, before[title], after[title])


def demonstrate(kernel):
    with Guest(kernel) as guest:
        say(f"booted Debian's {kernel.release} in QEMU")
        show_compiler(guest)
        show_redis(guest)


if __name__ == "__main__":
    try:
        demonstrate(kernels.with_tools(kernels.select(sys.argv[1])[0]))
    except RigError as error:
        sys.exit(str(error))
