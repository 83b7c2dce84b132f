"""What an operator does with the module and the command, done in a guest."""

import json
import re
from functools import cache

from .cache import CHECKOUT, run
from .tools import tools_root

CLI = CHECKOUT / "build/callchain-fix"
# The same command with the cases of tests/cases/, which change the state of the whole kernel.
GLOBAL_CHECK = CHECKOUT / "build/guest/check-global"
TRACING = "/sys/kernel/tracing"
SYSFS = "/sys/kernel/callchain_fix"
PARAMETERS = "/sys/module/callchain_fix/parameters"
WRAPPED = ["get_perf_callchain", "perf_callchain_kernel", "perf_callchain_user",
           "perf_get_regs_user", "copy_from_user_nmi"]
FIXUPS = ["kernel_ip", "duplicate_top", "jit_frames", "uretprobe", "kretprobe", "probe_frames",
          "fexit_repeat", "syscall_stack", "kernel_caller", "user_regs", "user_caller",
          "signal_frames", "uprobe_step", "stack_dump", "fast_unwind", "frameless",
          "unwind_tables", "userstacktrace", "deferred_user"]
SCANS_ALONE = {"unwind_tables": 0, "frameless": 0}
AWAIT_TABLES = f"while (($(<{SYSFS}/unwind_tables/pending))); do sleep 0.1; done"
# The case that runs only by its full name while its fixup is off.
OPTIONAL_CASE = "no_frame_pointers"


def cross_make(machine, *targets):
    """Builds for a guest that cannot run the host's programs, and returns the directory."""
    build, root = f"build/{machine.name}", tools_root(machine)
    (CHECKOUT / build).mkdir(parents=True, exist_ok=True)
    # Several kernels share the directory.
    run("flock", CHECKOUT / build, "make", "-s", "-C", CHECKOUT, f"CLI_BUILD={build}",
        f"CC={machine.tool('gcc')} --sysroot={root}", f"CXX={machine.tool('g++')}",
        *(target.format(build) for target in targets))
    return CHECKOUT / build


@cache
def programs(machine):
    build = cross_make(machine, "cross-programs") if machine.triplet else CHECKOUT / "build"
    return [build / CLI.name, *(build / "guest").iterdir()]


def guest_files(kernel):
    return [*programs(kernel.machine), *kernel.test_modules]


def insmod(**parameters):
    return "insmod /tmp/bin/callchain_fix.ko " + " ".join(
        f"{name}={value}" for name, value in parameters.items())


def insmod_unlimited(**parameters):
    """For a test that wants every stack repaired, however many it takes."""
    return insmod(**{"scan_limit": 100} | parameters)


def insmod_scanning(**parameters):
    """For a test of the scans, which tables would leave nothing to do. frameless is asked for."""
    return insmod_unlimited(**SCANS_ALONE | parameters)


def only(*fixups):
    """Parameters that leave on just these fixups."""
    return {name: int(name in fixups) for name in FIXUPS}


def switch(guest, **parameters):
    guest.run("\n".join(f"echo {value} >{PARAMETERS}/{name}" for name, value in parameters.items()))


def read(guest, file):
    """The value of one sysfs file for each fixup."""
    lines = guest.run("\n".join(f'echo "$(<{SYSFS}/{name}/{file})"' for name in FIXUPS))
    return {name: int(line) if line.isdigit() else line
            for name, line in zip(FIXUPS, lines.splitlines(), strict=True)}


def total(guest, file):
    return int(guest.run(f"echo $(<{SYSFS}/{file})"))


def await_tables(guest):
    """Until each file that a sample has asked for has its table, or is refused."""
    guest.run(AWAIT_TABLES)


def no_walk_differs(guest):
    """Under dry_run. It shows nothing unless some walks were compared."""
    return total(guest, "mismatched") == 0 < total(guest, "compared")


def all_wrapped(kernel):
    """With the functions that perf's ordinary samples do not pass."""
    return {*WRAPPED, "stack_trace_save_user",
            *["unwind_deferred_request"] * kernel.has("UNWIND_USER")}


def hooked(guest):
    listing = guest.run(f"cat {TRACING}/enabled_functions")
    return set(re.findall(r"^(\w+) \(", listing, re.M))


def set_max_stack(guest, limit):
    """The kernel refuses while it has buffers, and BPF programs give theirs back late."""
    guest.run(f"until echo {limit} >/proc/sys/kernel/perf_event_max_stack; do sleep 0.2; done")


@cache
def cases_of(command):
    return [line.split()[0] for line in run(command, "check", "--list").splitlines()]


def case_names():
    """Those of x86-64, which has every case."""
    return cases_of(CLI) + cases_of(GLOBAL_CHECK)


def command_of(machine, case):
    # On arm64 only a tracer of the whole kernel leads through ftrace's code.
    moved = (machine.name, case) == ("arm64", "ftrace_trampoline")
    return GLOBAL_CHECK if moved or case in cases_of(GLOBAL_CHECK) else CLI


def run_cases(guest, command, cases):
    picked = [case for case in cases if command_of(guest.kernel.machine, case) == command]
    if not picked:
        return {}
    script = f"{command.name} check --json {' '.join(picked)}"
    if command == GLOBAL_CHECK:
        script = f"""
            trap 'echo nop >{TRACING}/current_tracer; echo >{TRACING}/set_ftrace_filter
                  echo 1 >/proc/sys/debug/kprobes-optimization || true' EXIT
            echo fcntl_getlk >{TRACING}/set_ftrace_filter
            {script}"""
    outcome = guest.attempt(script)
    report = json.loads(outcome.stdout)
    passes = report["right"] and not report["errors"]
    assert outcome.status == (1 if report["wrong"] else 0 if passes else 2), outcome
    advised = {entry["fixup"] for entry in report["advice"]}
    assert all(advised & set(case["repaired_by"]) for case in report["cases"]
               if case["result"] == "wrong"), report
    return {case["name"]: case for case in report["cases"]}


def check(guest, *cases):
    """The cases of `callchain-fix check --json`, by name."""
    return run_cases(guest, CLI, cases) | run_cases(guest, GLOBAL_CHECK, cases)


def verdict(guest, case):
    case = guest.kernel.machine.native_case(case)
    return check(guest, case)[case]["result"]


def idle_fixups(guest):
    """Each with its state and its reason, by the kernel's configuration and symbols."""
    def lacks(symbol):
        return guest.attempt(f"grep -qw {symbol} /proc/kallsyms").status

    kernel = guest.kernel
    idle = dict(kernel.machine.idle_fixups)
    options = {"userstacktrace": "USER_STACKTRACE_SUPPORT"}
    if kernel.architecture == "amd64":
        options["kernel_caller"] = "UNWINDER_FRAME_POINTER"
    for name, option in options.items():
        if not kernel.has(option):
            idle[name] = "not-needed", f"the kernel lacks CONFIG_{option}"
    if lacks("perf_unwind_deferred_callback") or not kernel.has("UNWIND_USER"):
        idle["deferred_user"] = "not-needed", "this kernel defers no user stack"
    if lacks("bpf_ksym_add"):
        idle["fexit_repeat"] = "not-needed", "this kernel has no fexit"
    return idle
