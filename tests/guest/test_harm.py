"""Harm that leaves no trace in a stack: reads of devices, a small NMI stack, the OOM killer."""

import json
import re

import pytest

from rig.cache import run
from rig.module import AWAIT_TABLES, SYSFS, hooked, insmod, insmod_unlimited
from rig.subjects import install, labelled
from rig.tables import built_places, install_places

SMALL_NMI_STACK = """
#include <asm/page_types.h>
#undef EXCEPTION_STACK_ORDER
#define EXCEPTION_STACK_ORDER 0
"""
LEFT_KIB = 40 * 1024


@pytest.mark.kernels("5.10", "6.1", "6.12", "7.3")
@pytest.mark.parametrize("frameless, tables", [(0, 0), (1, 0), (1, 1)],
                         ids=["user_caller", "frameless", "unwind_tables"])
def test_pointer_to_data_is_not_dereferenced(guest, frameless, tables):
    install(guest, "watched")
    guest.run(insmod_unlimited(frameless=frameless, unwind_tables=tables))
    if tables:
        guest.run(f"watched; {AWAIT_TABLES}")
    touches = json.loads(guest.run("watched"))
    assert touches.pop("by_write") > 0, "the watchpoints must see the kernel's reads"
    assert touches == {"before_jump": 0, "before_trap": 0,
                       "in_own_record": 0, "in_callers_record": 0}


@pytest.mark.kernels("5.10", "7.3")
def test_left_out_trampoline_makes_no_room_in_a_full_buffer(guest):
    install(guest, "astray")
    guest.run(insmod_unlimited(user_caller=0))
    assert guest.run("astray") == "2\n"


@pytest.mark.parametrize("user_caller, frameless", [(0, 0), (1, 0), (1, 1)],
                         ids=["tables_alone", "user_caller", "frameless"])
def test_max_stack_cuts_a_mixed_stack_at_any_frame(guest, kernel, user_caller, frameless):
    install_places(guest)
    guest.run(insmod_unlimited(user_caller=user_caller, frameless=frameless, unwind_tables=1))
    for built in built_places(kernel.machine):
        stacks = labelled(guest.run(f"cd /tmp/{built.name}; ./cramped bare-framed.so"))["limited"]
        for cut in stacks[0::2], stacks[1::2]:
            assert (5 if kernel.architecture == "arm64" else 25) < len(cut[-1]) < len(cut)
            assert cut == [cut[-1][:limit + 1] for limit in range(len(cut))]


@pytest.mark.kernels("5.10")
@pytest.mark.slow_on("5.10")
def test_small_nmi_stack_is_refused(guest, kernel, tmp_path):
    """Early releases of 5.10 and 5.15 have 4 KiB, but no listed kernel does."""
    (tmp_path / "small.h").write_text(SMALL_NMI_STACK)
    kernel.run_with_headers(
        'make -C "$KDIR" M="$PWD" KCFLAGS="-include $PWD/small.h" modules', tmp_path)
    run("strip", "--strip-debug", "-o", guest.work / "small.ko", tmp_path / "callchain_fix.ko")
    assert guest.attempt("insmod /work/small.ko").status, "the module has loaded"
    assert re.search("callchain_fix: .*NMI stack", guest.log), guest.log
    assert hooked(guest) == set()
    guest.run(f"test ! -e {SYSFS}")


@pytest.mark.kernels("6.1")
def test_load_without_memory_fails_and_kills_nothing(guest):
    guest.reboot("possible_cpus=512 mem=768M")
    assert guest.run("cat /sys/devices/system/cpu/possible") == "0-511\n"
    guest.run(f"""
        mkdir ballast; busybox mount -t tmpfs -o size=1G ballast ballast
        echo 3 >/proc/sys/vm/drop_caches
        free=$(awk '/MemFree/ {{ print $2 }}' /proc/meminfo)
        fallocate --length $((free - {LEFT_KIB}))KiB ballast/file""")
    outcome = guest.attempt(insmod())
    assert not re.search("oom-kill|Out of memory", guest.log), guest.log
    assert outcome.status and "Cannot allocate memory" in outcome.stderr, outcome
    assert hooked(guest) == set()
    guest.run(f"rm ballast/file; {insmod()}; test -e {SYSFS}")
