"""Real programs whose profiling the benchmark measures. Their work is in tests/cost/programs/."""

from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from . import postgres
from .cache import CHECKOUT
from .java import java
from .module import cross_make
from .runtimes import compiled, coroutines

ENDLESS = 10**9
SERVICE = "-cp /work/classes -Drounds={rounds} Service"
# A sequential scan would leave the table out of the server's buffers.
FILL_BUFFERS = f"""{postgres.BIN}/psql {postgres.CONNECTION} -c 'set enable_seqscan = off;
    set enable_bitmapscan = off; select sum(abalance) from pgbench_accounts where aid > 0'"""


@dataclass
class Program:
    title: str
    # Of the process that is sampled.
    name: str
    command: str
    # So many take a little over 2 s of a guest's time.
    rounds: int
    # The instructions after which it has settled into its loop.
    startup_millions: int = 100
    has_server: bool = False

    def script(self, rounds):
        """The same work in each run, at the same addresses."""
        return ("PERL_HASH_SEED=0 PYTHONHASHSEED=0 setarch -R "
                f"{self.command.format(rounds=rounds)} >/dev/null")

    @contextmanager
    def ready(self, guest):
        """With its files in memory, so that the first run costs no more than the others."""
        with postgres.serving(guest) if self.has_server else nullcontext():
            if self.has_server:
                guest.run(FILL_BUFFERS)
            guest.run(self.script(self.rounds // 50))
            yield


POSTGRES = Program("PostgreSQL", "postgres", postgres.PGBENCH + " --transactions={rounds}", 20000,
                   startup_millions=150, has_server=True)
# The guests of other architectures have only these.
EVERYWHERE = [
    Program("C++ with frame pointers", "orders", "orders {rounds}", 370),
    Program("mawk", "mawk", "mawk -v rounds={rounds} -f bin/orders.awk", 400),
]
PROGRAMS = [
    *EVERYWHERE,
    Program("perl", "perl", "perl bin/orders.pl {rounds}", 77),
    Program("python3", "python3", "python3 -B bin/orders.py {rounds}", 62, 550),
    Program("sqlite3", "sqlite3", "sqlite3 < <(yes .read bin/orders.sql | head -n {rounds})", 87),
    Program("LuaJIT", "luajit", "luajit bin/orders.lua {rounds}", 197),
    Program("Node", "node",
            "node --predictable --random-seed=1 --hash-seed=1 bin/orders.js {rounds}", 200, 900),
    POSTGRES,
    Program("Go", "orders-go", "orders-go {rounds}", 400),
    Program("Java", "java", f"{java()} {SERVICE}", 900, 2000),
    Program("Java without inlining", "java", f"{java()} -XX:-Inline {SERVICE}", 600, 2000),
    Program("Erlang", "beam.smp",
            "erl +JPperf true +S 1 -noshell -pa bin -run orders main {rounds}", 500, 1500),
    Program("OCaml", "orders-ocaml", "orders-ocaml {rounds}", 500),
    Program("makecontext", "coroutines-glib", "coroutines-glibc {rounds}", 500000),
    Program("Boost.Context", "coroutines-boos", "coroutines-boost {rounds}", 600000),
]


def programs_of(machine):
    return EVERYWHERE if machine.triplet else PROGRAMS


def files_of(machine):
    if not machine.triplet:
        built = [CHECKOUT / "build/workloads/orders", *compiled().glob("orders*"),
                 *(coroutines(machine, library, False) for library in ("glibc", "boost"))]
    else:
        names = "workloads/orders", "bench/timer-cost"
        build = cross_make(machine, *(f"{{}}/{name}" for name in names))
        built = [build / name for name in names]
    return [*built, *(CHECKOUT / "tests/cost/programs").glob("*.*")]
