"""Where one call's instructions go, by stepping a counting guest through QEMU's gdb stub."""

import re
from bisect import bisect
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from .cache import run

# By then the caches are warm.
CALLS_TO_PASS = 25
STEP_THROUGH = """
    target remote {stub}
    hbreak *{address:#x}
    ignore 1 {passed}
    shell echo >{armed}
    continue
    delete
    set $entry_sp = $rsp
    while $rsp <= $entry_sp
        printf "at %lx\\n", $rip
        stepi
    end
    detach
"""


def instructions_by_function(guest, function, command):
    """Counts one of the calls of the kernel's `function` that `command` causes."""
    symbols = sorted((int(line[:16], 16), line.split()[2])
                     for line in guest.run("grep ' [tT] ' /proc/kallsyms").splitlines())
    start = next(address for address, name in symbols if name == function)
    script, armed = guest.work / "step.gdb", guest.work / "armed"
    script.write_text(STEP_THROUGH.format(stub=guest.gdb_stub, address=start,
                                          passed=CALLS_TO_PASS, armed=armed))
    with ThreadPoolExecutor(1) as pool:
        gdb = pool.submit(run, "timeout", "120", "gdb", "--batch", "--nx", "--command", script)
        guest.run(f"until [ -e /work/armed ]; do sleep 1; done; {command}")
    armed.unlink()
    return Counter(symbols[bisect(symbols, (int(address, 16) + 1,)) - 1][1]
                   for address in re.findall(r"^at (\w+)", gdb.result(), re.MULTILINE))
