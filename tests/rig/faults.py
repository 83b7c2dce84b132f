"""Failures that saboteur.ko injects into the module's calls of the kernel."""

import re

from .module import SYSFS, TRACING, insmod

SABOTEUR = "/sys/module/saboteur/parameters"
ENOMEM = -12
# Each call that loading makes and that can fail, with what it then returns.
LOADING_STEPS = {
    "register_kprobe": ENOMEM, "kvmalloc_node": 0, "kobject_create_and_add": 0,
    "sysfs_create_files": ENOMEM, "ftrace_set_filter_ip": ENOMEM,
    "register_ftrace_function": ENOMEM, "perf_event_create_kernel_counter": ENOMEM,
}
ALIASES = {"kvmalloc_node": "(__)?kvmalloc_node(_noprof)?"}


def sabotage(function, result, nth=0):
    if function in ALIASES:
        function = f"$(grep -m1 -owE '{ALIASES[function]}' /proc/kallsyms)"
    return f"insmod /tmp/bin/saboteur.ko function={function} result={result} nth={nth}"


def large_frees(guest, script):
    """How many of its allocations the module gives back, by kvfree(), during the script."""
    return int(guest.run(f"""
        echo 'p:free kvfree block=$arg1 caller=$stack0' >{TRACING}/kprobe_events
        cd {TRACING}/events/kprobes/free
        echo 'block != 0 && caller > 0xffffffffc0000000' >filter
        echo >{TRACING}/trace; echo 1 >enable; (cd /tmp; {script}) >&2; echo 0 >enable; cd /tmp
        grep -c ' free: ' {TRACING}/trace || true; echo >{TRACING}/kprobe_events"""))


def fail_each_call(guest, step):
    """Load with the first call failing, then the second, and so on, and then with all failing.

    Raises if anything is left behind. Returns for each failure whether the module loaded, and
    what it logged.
    """
    def attempt(nth):
        loaded, calls = guest.run(f"""
            echo {nth} >{SABOTEUR}/nth; echo 0 >{SABOTEUR}/calls
            if {insmod()}; then echo yes; rmmod callchain_fix; else echo no; fi
            echo $(<{SABOTEUR}/calls)
            test ! -e {SYSFS}
            test "$(<{TRACING}/enabled_functions)" = "$(</tmp/hooks)"
            test "$(</sys/kernel/debug/kprobes/list)" = "$(</tmp/kprobes)"
            """).split()
        return int(calls), (loaded == "yes", re.findall(r"callchain_fix: (.*?)\r", guest.log))

    guest.run(f"""
        {sabotage(step, LOADING_STEPS[step])}
        cat {TRACING}/enabled_functions >/tmp/hooks
        cat /sys/kernel/debug/kprobes/list >/tmp/kprobes""")
    outcomes = []
    while (tried := attempt(len(outcomes) + 1))[0] > len(outcomes):
        outcomes.append(tried[1])
    outcomes.append(attempt(0)[1])
    guest.run("rmmod saboteur")
    return outcomes
