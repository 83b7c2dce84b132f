"""The stacks that the benchmark measures. tests/cost/ holds the program that takes them."""

from contextlib import contextmanager
from dataclasses import dataclass

from .module import TRACING, insmod

# The nanoseconds for which tasks have had the CPU, interrupts included. The clock itself will not
# do: each open() on 9p waits for the host, even when the file is cached.
BUSY = "awk '/^cpu0/ { print $8 }' /proc/schedstat"
DEEPEST = 1100
KRETPROBE = f"{TRACING}/events/kprobes/deep/enable"
PREPARE = f"""
    insmod bin/recursion.ko sleeps=0
    echo 'r128:deep recurse' >{TRACING}/kprobe_events
    grep -wE '__udp_enqueue_schedule_skb|innermost' /proc/kallsyms >symbols"""


@dataclass
class Row:
    title: str
    arguments: str
    target: float | None = None
    under_kretprobe: bool = False


def at(symbol):
    return f"0x$(grep -w {symbol} symbols | cut -d' ' -f1)"


WAYS = ("perf", "perf"), ("bpf", "`bpf_get_stackid`")
ROWS = [
    *(Row(f"{title}, {way}", f"{source} {stacks} calls {frames}", target)
      for source, way in WAYS
      for title, stacks, frames, target in (
          ("kernel", "kernel", 10, 0.5), ("user, 10 frames", "user", 10, None),
          ("user, 100 frames", "user", 100, 1.0), ("kernel and 30 user frames", "both", 30, 1.0))),
    Row("NMI, 20 kernel frames", f"{at('__udp_enqueue_schedule_skb')} kernel udp 0 20", 1.05),
    Row("NMI, 20 frames of a module", f"{at('innermost')} kernel module 20 20"),
    *(Row(f"user, {frames} frames, ending at null, {way}", f"{source} user calls-to-null {frames}")
      for source, way in WAYS for frames in (3, 10, 100)),
    Row("user, 30 frames without frame pointers", "perf user frameless 30"),
    Row("user, 1,000 frames", f"perf user calls 1000 {DEEPEST}"),
    *(Row(f"user, 100 frames, {count} under uretprobes", f"perf user uretprobes {count}")
      for count in (1, 8, 64)),
    Row("worst: 127 frames that look like signal frames", "perf user signal-lookalikes 0 127"),
    Row("worst: 127 frames that loop under 64 uretprobes", "perf user uretprobe-loop 64 127"),
    Row("worst: code that spends the scan's budget", "perf user tangle 0"),
    Row("worst: that code, rewritten before each sample", "perf user tangle 1"),
    Row("worst: 120 kernel frames under kretprobes", f"{at('innermost')} kernel module 120 127",
        under_kretprobe=True),
    Row("a system call, with no profiler", "none both calls 10", 1.0),
]
# Without tables, each stands beside the stock kernel's walk of 30 frame records.
FRAME_POINTERS = Row("", "perf user calls 30")
NO_FRAME_POINTERS = Row("frameless: 30 frames without frame pointers", "perf user frameless 30")
FRAMELESS_ROWS = [
    NO_FRAME_POINTERS,
    Row("frameless: 30 frames with frame pointers", FRAME_POINTERS.arguments),
    Row("frameless: the copy for DWARF in its place", "dwarf user frameless 30"),
    Row("frameless, worst: 127 frames of the longest rules", "perf user maze 0 127"),
    Row("frameless, worst: that code, rewritten before each sample", "perf user maze 1 127"),
]


@contextmanager
def loaded(guest, parameters):
    """With None for parameters, the kernel stays stock."""
    if parameters is not None:
        guest.run(insmod(**parameters))
    yield
    if parameters is not None:
        guest.run("rmmod callchain_fix")


def ratio_cells(counts, target, digits):
    """The stock count, each other count with its ratio to that, and the target."""
    stock, *others = counts
    cells = [f"{stock:,.0f}"]
    for count in others:
        cells += [f"{count:,.0f}", f"{count / stock:.{digits}f}"]
    if target is None:
        return [*cells, ""]
    return [*cells, f"{target:.2f}" + " MISSED" * (round(max(others) / stock, digits) > target)]


def sample(guest, rows):
    """For each row, its instructions, its bytes if perf took it, and its frames."""
    lines = guest.run("\n".join(
        f"echo 1 >{KRETPROBE}; cost {row.arguments}; echo 0 >{KRETPROBE}" if row.under_kretprobe
        else f"cost {row.arguments}" for row in rows)).splitlines()
    return [(int(instructions), int(size or 0), frames)
            for first, *frames in map(str.split, lines)
            for instructions, _, size in [first.partition("/")]]


def measure(guest, rows):
    return [(instructions, frames) for instructions, _, frames in sample(guest, rows)]
