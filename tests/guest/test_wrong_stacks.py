"""Code that misleads a scan or a table. The true stacks are known from the programs' source."""

import pytest

from rig.module import SYSFS, insmod_scanning
from rig.subjects import install, is_subsequence, labelled, named
from rig.tables import show_command

STOCK = "5.10", "6.1", "6.12", "7.3"
POLICIES = {"user_caller": {}, "frameless": {"frameless": 1},
            "unwind_tables": {"frameless": 1, "unwind_tables": 1}}
each_policy = pytest.mark.parametrize("policy", POLICIES)


def load(guest, policy, program, command):
    guest.run(insmod_scanning(**POLICIES[policy]))
    if policy == "unwind_tables":
        install(guest, program)
        show_command(guest, program, command)


def stacks_of(guest, program, arguments=""):
    install(guest, program)
    [stacks] = labelled(guest.run(f"{program} {arguments}")).values()
    return stacks


def names_of(guest, program, arguments=""):
    return [named(guest, program, stack) for stack in stacks_of(guest, program, arguments)]


@pytest.mark.kernels(*STOCK)
@each_policy
def test_32_bit_wrapper_without_a_frame_has_its_caller(guest, policy):
    load(guest, policy, "getppid32", "getppid32")
    stacks = names_of(guest, "getppid32")
    assert all(stack[0].startswith("0xf") for stack in stacks), "the top frame is in the vDSO"
    assert [stack[1:5] for stack in stacks] == [["getppid", "inner", "outer", "main"]] * 3


@pytest.mark.kernels(*STOCK)
@pytest.mark.slow_on("7.3")
@each_policy
def test_uprobe_on_a_nop_has_every_frame(guest, policy):
    true = {f"{function} {returns}": [[function, "inner", "outer", "main"]] * 3
            for function in ("bare", "pushing") for returns in ("uretprobes", "alone")}
    load(guest, policy, "probed-nop", "probed-nop bare alone")
    assert {arguments: [stack[:4] for stack in names_of(guest, "probed-nop", arguments)]
            for arguments in true} == true


@pytest.mark.slow_on("5.10")
@pytest.mark.parametrize("program, policy", [
    *(pytest.param(program, policy, marks=pytest.mark.kernels(*STOCK))
      for program in ("newborn", "newborn32") for policy in POLICIES),
    *(pytest.param("newborn", policy, id=policy, marks=pytest.mark.kernels("6.1-arm64"))
      for policy in ("user_caller", "unwind_tables"))])
def test_first_sample_of_a_clone_gains_no_frame(guest, program, policy):
    """The child has made no call, so any frame that is added is invented."""
    stock = stacks_of(guest, program)[0]
    load(guest, policy, program, program)
    loaded = stacks_of(guest, program)[0]
    names = {"stock": named(guest, program, stock), "loaded": named(guest, program, loaded)}
    assert names["stock"][0] == "clone" and "child" not in names["stock"]
    # The child inherits a frame pointer to main's call, and frameless can name main's own callers.
    if policy != "user_caller" and "main" in names["loaded"]:
        loaded = loaded[:names["loaded"].index("main") + 1]
    assert loaded[:1] == stock[:1] and is_subsequence(loaded, stock), names


@pytest.mark.kernels(*STOCK)
@pytest.mark.slow_on("5.10")
@each_policy
@pytest.mark.parametrize("program", ["retpoline", "retpoline32"])
def test_every_instruction_of_a_retpoline_has_its_caller(guest, program, policy):
    install(guest, program)
    load(guest, policy, program, f"step-oracle /tmp/bin/{program}")
    printed = guest.run(f"SHOW_STACKS=1 step-oracle /tmp/bin/{program} 2>&1 | grep '^ stack'")
    stacks = [named(guest, program, stack) for stack in labelled(printed)["stack"]]
    # The compiler gives a thunk no size, and so it has no name here.
    in_thunk = [stack for stack in stacks if stack[0].startswith("0x")]
    # Twice a call, a store and a return.
    assert [stack[1:4] for stack in in_thunk] == [["dispatch", "outer", "main"]] * 6, in_thunk


@pytest.mark.kernels("6.1", "7.3")
def test_address_in_the_outermost_function_must_follow_a_call(guest):
    load(guest, "unwind_tables", "false-start", "false-start")
    assert [stack[:2] for stack in names_of(guest, "false-start")] == [["pusher", "main"]] * 2


@pytest.mark.kernels(*STOCK)
def test_whole_stack_of_a_thread_is_not_given_up(guest):
    guest.run(insmod_scanning(frameless=1))
    stacks = names_of(guest, "getppid", "thread")
    assert stacks == [["getppid", "inner", "outer", "start_thread", "clone3"]] * 3
    assert int(guest.run(f"cat {SYSFS}/frameless/gave_up")) == 0
