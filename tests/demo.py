"""`make demo`: perf's and bpftrace's stacks of redis in a guest, before and after insmod."""

import sys
from itertools import zip_longest

from rig import kernels, redis
from rig.cache import RigError, say
from rig.guest import Guest
from rig.module import insmod
from rig.profile import RECORD, bpftrace, perf_script_stacks

REQUEST = "/usr/bin/redis-cli set key value"
SOMEONES_PROBE = f"uretprobe:{redis.SERVER}:processCommand {{ @commands = count(); }}"
PROGRAM = f"""
    uretprobe:{redis.SERVER}:addReply {{ printf("%s", ustack(8)); }}
    tracepoint:net:net_dev_queue /comm == "redis-server"/ {{ printf("%s", kstack(5)); }}"""


def take_stacks(guest):
    guest.run(f"{RECORD} -a -g -e probe:reply__return -- {REQUEST}")
    by_perf = perf_script_stacks(guest)[0][:9]
    with bpftrace(guest, PROGRAM) as stacks:
        guest.run(REQUEST)
    user, kernel, *_ = stacks
    return {"perf record -g": by_perf, "bpftrace ustack": user, "bpftrace kstack": kernel}


def show(title, before, after):
    print(f"\n{title}\n  {'stock kernel':40}  after insmod\n  {'-' * 38}    {'-' * 38}")
    for old, new in zip_longest(before, after, fillvalue=""):
        print(f"  {old:40}{' ' if old == new else '*'} {new}")


def demonstrate(kernel):
    with Guest(kernel) as guest:
        say(f"booted Debian's {kernel.release} in QEMU; starting redis")
        with redis.serving(guest), bpftrace(guest, SOMEONES_PROBE):
            say("another tool now has a uretprobe on redis's processCommand; taking stacks")
            guest.run(f"perf probe -x {redis.SERVER} probe:reply=addReply%return")
            before = take_stacks(guest)
            say("insmod callchain_fix.ko; taking the same stacks")
            guest.run(insmod())
            after = take_stacks(guest)
    for title in before:
        show(title, before[title], after[title])


if __name__ == "__main__":
    try:
        demonstrate(kernels.with_tools(kernels.select(sys.argv[1])[0]))
    except RigError as error:
        sys.exit(str(error))
