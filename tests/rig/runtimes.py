"""Programs of language runtimes, and timer samples of a program that keeps running."""

import shlex
from contextlib import contextmanager

from .cache import CHECKOUT, cached, run
from .cost import BUSY
from .debian import Archive, run_in_root
from .module import await_tables
from .profile import RECORD
from .thread_starts import user_stacks
from .tools import BASE, guest_root

SLOW, FAST = 99, 4000


def compilers_root():
    return guest_root("compilers", "trixie", "amd64",
                      BASE + ["erlang-base", "ocaml", "gcc", "libc6-dev", "golang-go"])


def compiled():
    """The programs of the runtimes that the host's own compilers cannot build."""
    def build(directory):
        run_in_root(compilers_root(), """
            cp /src/tests/cost/programs/orders.{erl,ml} .
            export HOME=/tmp GOROOT=$(echo /usr/lib/go-1.*)
            erlc orders.erl
            ocamlopt orders.ml -o orders-ocaml
            go build -o orders-go /src/tests/cost/programs/orders.go
            go build -o crossings-new /src/tests/workloads/crossings.go
            rm orders.{erl,ml,o,cm?}""", {"/work": directory})

    sources = sorted(path for pattern in ("*.go", "*.erl", "*.ml")
                     for path in (CHECKOUT / "tests").glob(f"**/{pattern}"))
    return cached("runtime-programs", [path.read_text() for path in sources], build)


def boost_context(machine):
    """The library alone: the headers are large, and a test declares the two functions itself."""
    def fetch(root):
        with Archive("bookworm", machine.name) as archive:
            archive.unpack([], root, alone=["libboost-context1.81-dev"])

    return next(cached(f"boost-{machine.name}", [], fetch).glob("usr/lib/*/libboost_context.a"))


def coroutines(machine, library, frame_pointers):
    program = CHECKOUT / f"build/{machine.name}/coroutines-{library}{'-fp' * frame_pointers}"
    program.parent.mkdir(parents=True, exist_ok=True)
    run("flock", program.parent, machine.tool("gcc"), "-O2", "-Wall", "-Werror", "-static",
        "-Wl,--eh-frame-hdr", "-fno-optimize-sibling-calls",
        f"-f{'no-' * frame_pointers}omit-frame-pointer", CHECKOUT / "tests/workloads/coroutines.c",
        *(["-DBOOST", boost_context(machine)] if library == "boost" else []), "-o", program)
    return program


@contextmanager
def spinning(guest, command):
    """Gives the pid of a program that has printed something."""
    pid = guest.run(f"""
        : >ready; {command} >ready 2>&1 &
        until test -s ready; do kill -0 $!; sleep 0.05; done; echo $!""").strip()
    try:
        yield pid
    finally:
        if not guest.failed:
            guest.attempt(f"kill -KILL {pid}")


@contextmanager
def running(guest, command, warm_millions=0):
    """The same, but the program is paused after so many instructions more."""
    with spinning(guest, f"bash -c {shlex.quote(f'exec {command}')}") as pid:
        guest.run(f"""
            warm=$(($({BUSY}) + {warm_millions} * 1000000))
            while (($({BUSY}) < warm)); do
                kill -0 {pid} || {{ cat ready; exit 1; }} >&2; sleep 0.1
            done
            kill -STOP {pid}""")
        yield pid


def sample(guest, pid, hertz, count, threads=""):
    """About so many user stacks of a paused program, as files and offsets. The guest is counting.

    By time alone, scan_limit would depend on the speed of the host.
    """
    target = f"-t {threads}" if threads else f"-p {pid}"
    guest.run(f"""{RECORD} -g -e cpu-clock -F {hertz} {target} \\
        -- bash -c 'kill -CONT {pid}; sleep {count / hertz}; kill -STOP {pid}'""")
    return user_stacks(guest)


def show_files(guest, pid):
    """So that the module has the tables, and has seen the runtime."""
    sample(guest, pid, 1000, 100)
    await_tables(guest)


def share(part, whole):
    return f"{part} of {whole} ({part / whole:.1%})"
