"""The stacks that the benchmark measures. tests/cost/ holds the program that takes them."""

from dataclasses import dataclass

from .module import TRACING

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
          ("kernel", "kernel", 10, 0.5), ("user, 10 frames", "user", 10, 1.0),
          ("user, 100 frames", "user", 100, 0.6), ("kernel and 30 user frames", "both", 30, 0.6))),
    Row("NMI, 20 kernel frames", f"{at('__udp_enqueue_schedule_skb')} kernel udp 0 20", 1.05),
    Row("NMI, 20 frames of a module", f"{at('innermost')} kernel module 20 20"),
    *(Row(f"user, {frames} frames, ending at null, {way}", f"{source} user calls-to-null {frames}")
      for source, way in WAYS for frames in (3, 10, 100)),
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
# With frameless on, each stands beside the stock kernel's walk of 30 frame records.
FRAME_POINTERS = Row("", "perf user calls 30")
FRAMELESS_ROWS = [
    Row("frameless: 30 frames without frame pointers", "perf user frameless 30", 5.0),
    Row("frameless: 30 frames with frame pointers", FRAME_POINTERS.arguments),
    Row("frameless: the copy for DWARF in its place", "dwarf user frameless 30"),
    Row("frameless, worst: 127 frames of the longest rules", "perf user maze 0 127"),
    Row("frameless, worst: that code, rewritten before each sample", "perf user maze 1 127"),
]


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
