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
ALIASES = {"kvmalloc_node": "(__)?kvmalloc_node(_noprof)?",
           "alloc_workqueue": "alloc_workqueue(_noprof)?"}


def sabotage(function, result, nth=0):
    if function in ALIASES:
        function = f"$(grep -m1 -owE '{ALIASES[function]}' /proc/kallsyms)"
    return f"insmod /tmp/bin/saboteur.ko function={function} result={result} nth={nth}"


def large_blocks(guest, script):
    """How many blocks of the module's two sizes the script has taken, and how many are left."""
    trace = guest.run(f"""
        cd {TRACING}; echo >trace
        for event in events/kmem/kmalloc*; do
            echo 'bytes_req == 65536 || bytes_req == 262144' >$event/filter
        done
        (cd events; ls -d kmem/kmalloc* kmem/kfree) | tr / : >set_event
        (cd /tmp; {script}) >&2
        echo >set_event; cat trace
        for event in events/kmem/kmalloc*; do echo 0 >$event/filter; done""")
    taken, left = set(), set()
    for event, site, block in re.findall(r" (kmalloc|kfree)\w*: call_site=(.*?) ptr=(\S+)", trace):
        if event == "kfree":
            left.discard(block)
        elif re.search("kvmalloc|callchain_fix|^0xf{8}c", site):
            taken.add(block)
            left.add(block)
    return len(taken), len(left)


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
