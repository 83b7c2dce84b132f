"""Debian's JVMs, and how the stacks of tests/workloads/Service.java compare with their dumps."""

import bisect
import re
import shutil
from collections import Counter, defaultdict

from .cache import CHECKOUT, cached
from .debian import run_in_root
from .machines import AMD64
from .thread_starts import is_whole
from .tools import BASE, guest_root, tools_root

SUITES = {17: "bookworm", 21: "trixie"}
ANY = "Interpreter"
CALL_THE_LIBRARY = {"Service$Index.handle", "Service$Copier.handle", "Service$Refusal.<init>"}
# With these the JVM names its code as it exits, and gives no address to a second method.
NAMING = "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:-MethodFlushing"


def java_root(release, machine=AMD64):
    if (release, machine) == (21, AMD64):
        return tools_root()
    return guest_root(f"java-{release}-{machine.name}", SUITES[release], machine.name,
                      BASE + ["linux-perf", f"openjdk-{release}-jre-headless"])


def java(release=21, machine=AMD64):
    """Debian's scripts have not made the link in /usr/bin."""
    return f"/usr/lib/jvm/java-{release}-openjdk-{machine.name}/bin/java -XX:-UsePerfData -Xmx64m"


def classes():
    """Of tests/workloads/, with the JVM's own account of the service's stacks in `dumps`."""
    def build(directory):
        run_in_root(tools_root(), f"""
            {java()} -m jdk.compiler/com.sun.tools.javac.Main -source 8 -target 8 -d . \\
                /src/tests/workloads/*.java
            {java()} -Ddump=true Service >dumps""", {"/work": directory})

    sources = sorted((CHECKOUT / "tests/workloads").glob("*.java"))
    return cached("java-classes", [path.read_text() for path in sources], build)


def install_classes(guest):
    shutil.copytree(classes(), guest.work / "classes", dirs_exist_ok=True)


class PerfMap:
    def __init__(self, text):
        rows = sorted((int(start, 16), int(size, 16), name)
                      for start, size, name in (line.split(" ", 2) for line in text.splitlines()))
        self.starts, self.rows = [row[0] for row in rows], rows

    def __getitem__(self, address):
        start, size, name = self.rows[bisect.bisect(self.starts, address) - 1]
        return name if 0 <= address - start < size else hex(address)

    def names(self, stack):
        return [self[offset] if "/perf-" in file else file for file, offset in stack]


def exit_with_map(guest, pid):
    return PerfMap(guest.run(f"""
        kill {pid}; kill -CONT {pid}; while kill -0 {pid}; do sleep 0.1; done 2>/dev/null
        cat /tmp/perf-{pid}.map"""))


def methods(names):
    return [method[1] if (method := re.fullmatch(r"\S+ (\S+)\(.*\)", name)) else ANY
            for name in names if name == ANY or re.fullmatch(r"\S+ \S+\(.*\)", name)]


def agree(frames, dump):
    return len(frames) == len(dump) and all(one in (ANY, other) for one, other in zip(frames, dump))


def lies_within(frames, dump):
    rest = iter(dump)
    return all(any(frame in (ANY, other) for other in rest) for frame in frames)


def verdict(frames, whole, dumps):
    """Above the service's own frames there may be those of Java's library, which no dump has."""
    library = next((i for i, name in enumerate(frames) if name.startswith("Service")), len(frames))
    pairs = [(frames[top:], dump) for top in range(library + 1) for dump in dumps
             if not top or dump[0] in CALL_THE_LIBRARY]
    if any(agree(own, dump if whole else dump[:len(own)]) for own, dump in pairs):
        return "exact" if whole else "short"
    own = frames[library:]
    return "gap" if any(lies_within(own, dump) for dump in dumps) else "false"


def judge(guest, stacks, perf_map):
    """Counts the stacks that are exact, short, lack a caller or have a false one. Shows some."""
    dumps = [line.split() for line in (classes() / "dumps").read_text().splitlines()]
    examples = defaultdict(Counter)
    for stack in stacks:
        names = perf_map.names(stack)
        kind = verdict(methods(names), is_whole(stack, guest), dumps)
        examples[kind][f"{stack[0][1]:x} " + " < ".join(names[:5]) + f" ... {names[-1]}"] += 1
    shown = "\n".join(f"{kind} {count}: {text}" for kind, texts in examples.items()
                      if kind != "exact" for text, count in texts.most_common(6))
    return Counter({kind: texts.total() for kind, texts in examples.items()}), shown
