"""Other users of the wrapped functions, before the module and after it, and hardened hosts."""

import re
from contextlib import contextmanager

import pytest

from rig.faults import sabotage
from rig.module import (FIXUPS, TRACING, WRAPPED, check, hooked, idle_fixups, insmod, only, read,
                        switch, verdict)

pytestmark = pytest.mark.kernels("5.10", "6.1", "6.12", "7.3")

# Between them they need every hook, and some are wrong on every stock kernel.
CASES = ["tracepoint", "syscall_enter", "jit_classic_helper", "uretprobe_tail_call",
         "user_regs_32", "stack_dump_32"]
USER_WALK_FIXUPS = ["uretprobe", "user_caller", "signal_frames", "uprobe_step", "frameless",
                    "unwind_tables"]
BYSTANDER = "__set_task_comm"
TRACED = [*WRAPPED, BYSTANDER]
HOTFIX = "/sys/kernel/livepatch/hotfix"


def in_state(guest, state):
    return [name for name, value in read(guest, "state").items() if value == state]


def assert_all_are_active(guest):
    idle = idle_fixups(guest)
    assert in_state(guest, "active") == [name for name in FIXUPS if name not in idle]


def assert_module_works(guest):
    assert_all_are_active(guest)
    found = check(guest, *CASES)
    assert {case["result"] for case in found.values()} == {"right"}, found


def traceable(guest, kind):
    # 6.1 has no BPF trampoline for a function with seven arguments.
    limited = guest.kernel.name == "6.1" and kind in ("fentry", "fexit")
    return [name for name in TRACED if not (limited and name == "get_perf_callchain")]


@contextmanager
def ftrace(guest, tracer):
    """Like the next two, gives a set that gets, at the end, the functions that were seen."""
    seen = set()
    guest.run(f"echo {' '.join(TRACED)} >{TRACING}/set_ftrace_filter\n"
              f"echo {tracer} >{TRACING}/current_tracer")
    try:
        yield seen
        seen |= set(re.findall(r"\w+", guest.run(f"cat {TRACING}/trace"))) & set(TRACED)
    finally:
        guest.run(f"echo nop >{TRACING}/current_tracer; echo >{TRACING}/set_ftrace_filter")


@contextmanager
def kprobes(guest, kind):
    seen = set()
    letter = "r" if kind == "kretprobe" else "p"
    guest.run("".join(f"echo '{letter}:other/{name} {name}' >>{TRACING}/kprobe_events\n"
                      for name in TRACED) + f"echo 1 >{TRACING}/events/other/enable")
    try:
        yield seen
        rows = map(str.split, guest.run(f"cat {TRACING}/kprobe_profile").splitlines())
        seen |= {name for name, hits, _ in rows if int(hits)}
    finally:
        guest.run(f"echo 0 >{TRACING}/events/other/enable; echo >{TRACING}/kprobe_events")


@contextmanager
def bpf(guest, kind):
    seen = set()
    with guest.background(f"fentry {kind} {' '.join(traceable(guest, kind))}",
                          until="grep attached $output") as output:
        yield seen
    seen |= set(re.findall(r"^(\w+) [1-9]", guest.run(f"cat {output}"), re.M))


def sharing(tracer, kind, *kernels):
    return pytest.param(tracer, kind, id=kind,
                        marks=[pytest.mark.kernels(*kernels)] if kernels else [])


@pytest.mark.parametrize("first", ["module", "tracer"])
@pytest.mark.parametrize("tracer, kind", [
    sharing(ftrace, "function"), sharing(ftrace, "function_graph"),
    sharing(kprobes, "kprobe"), sharing(kprobes, "kretprobe"),
    sharing(bpf, "fentry", "6.1", "6.12", "7.3"), sharing(bpf, "fexit", "6.1", "6.12", "7.3"),
])
@pytest.mark.slow_on("5.10")
def test_tracer_shares_the_functions(guest, tracer, kind, first):
    if first == "module":
        guest.run(insmod())
    with tracer(guest, kind) as seen:
        if first == "tracer":
            guest.run(insmod())
        assert_module_works(guest)
        if first == "module":
            guest.run("rmmod callchain_fix")
            assert hooked(guest) >= set(WRAPPED) & set(traceable(guest, kind))
    if (kind, guest.kernel.name) == ("function_graph", "5.10"):
        # That tracer runs after the redirect, and so misses livepatched functions too.
        assert BYSTANDER in seen
    else:
        assert seen == set(traceable(guest, kind))
    if first == "tracer":
        assert verdict(guest, "uretprobe_tail_call") == "right"


@contextmanager
def livepatch(guest):
    guest.run("insmod bin/hotfix.ko")
    yield
    guest.run(f"""
        until (($(<{HOTFIX}/transition) == 0)); do sleep 0.2; done
        echo 0 >{HOTFIX}/enabled
        while test -d {HOTFIX} || ! rmmod hotfix; do sleep 0.2; done""")


@contextmanager
def post_handler(guest):
    guest.run(POST_HANDLER)
    yield
    guest.run("rmmod saboteur")


POST_HANDLER = sabotage("perf_callchain_user", 0)
RIVALS = [
    pytest.param(livepatch, "insmod bin/hotfix.ko", id="livepatch"),
    pytest.param(post_handler, POST_HANDLER, id="post_handler"),
    *(pytest.param(lambda guest, kind=kind: guest.background(
        f"fentry {kind} perf_callchain_user", until="grep attached $output"),
        f"fentry {kind} perf_callchain_user", id=kind, marks=pytest.mark.kernels("5.10"))
      for kind in ("fentry", "fexit")),
]


@pytest.mark.parametrize("rival, command", RIVALS)
def test_second_owner_is_refused(guest, rival, command):
    with rival(guest):
        guest.run(insmod())
        assert in_state(guest, "conflict") == USER_WALK_FIXUPS
        assert read(guest, "reason")["uretprobe"] == (
            "perf_callchain_user is taken by a livepatch or another tracer (-EBUSY)")
    switch(guest, **dict.fromkeys(USER_WALK_FIXUPS, 1))

    refusal = guest.attempt(command).stderr
    # Some 7.3 releases drop a kprobe that they cannot arm, and report success.
    assert "busy" in refusal or (command, guest.kernel.name) == (POST_HANDLER, "7.3")
    assert guest.run("cat /sys/kernel/debug/kprobes/list") == ""
    assert_module_works(guest)


def test_ftrace_switched_off(guest):
    setting = "/proc/sys/kernel/ftrace_enabled"
    if guest.attempt(f"echo 0 >{setting}").status:
        assert guest.kernel.name == "7.3", "only it does not let ftrace be switched off"
    else:
        refused = guest.attempt(insmod()).status, guest.log
        guest.run(f"echo 1 >{setting}")
        assert refused[0] and "cannot be hooked while kernel.ftrace_enabled is 0" in refused[1]
    guest.run(insmod())
    assert guest.attempt(f"echo 0 >{setting}").status
    assert verdict(guest, "uretprobe_tail_call") == "right"


def test_kprobes_switched_off(guest):
    guest.run("echo 0 >/sys/kernel/debug/kprobes/enabled")
    try:
        guest.run(insmod())
        assert_module_works(guest)
    finally:
        guest.run("echo 1 >/sys/kernel/debug/kprobes/enabled")


@pytest.mark.kernels("5.10", "7.3")
@pytest.mark.slow_on("5.10", "7.3")
def test_lockdown(guest):
    """It refuses an unsigned module. One that is loaded can still attach and test its hooks."""
    guest.run(f"""
        {insmod(**only())}
        busybox mount -t securityfs none /sys/kernel/security
        echo confidentiality >/sys/kernel/security/lockdown""")
    try:
        switch(guest, **only(*FIXUPS))
        assert_all_are_active(guest)
        guest.run("rmmod callchain_fix")
        assert guest.attempt(insmod()).status
        assert "unsigned module loading is restricted" in guest.log
    finally:
        guest.reboot()


def test_tracers_cannot_enter_the_module(guest):
    guest.run(f"{insmod()}; insmod bin/recursion.ko")
    listed = guest.run(f"grep -F ' [' {TRACING}/available_filter_functions")
    assert "[recursion]" in listed and "[callchain_fix]" not in listed
