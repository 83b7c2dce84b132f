"""Code that misleads a scan. The true stacks are known from the programs' source."""

import pytest

from rig.module import SYSFS, insmod_scanning
from rig.subjects import install, is_subsequence, labelled, named

STOCK = "5.10", "6.1", "6.12", "7.3"
either_policy = pytest.mark.parametrize("frameless", [0, 1], ids=["user_caller", "frameless"])


def stacks_of(guest, program, arguments=""):
    install(guest, program)
    [stacks] = labelled(guest.run(f"{program} {arguments}")).values()
    return stacks


def names_of(guest, program, arguments=""):
    return [named(guest, program, stack) for stack in stacks_of(guest, program, arguments)]


@pytest.mark.kernels(*STOCK)
@either_policy
def test_32_bit_wrapper_without_a_frame_has_its_caller(guest, frameless):
    guest.run(insmod_scanning(frameless=frameless))
    stacks = names_of(guest, "getppid32")
    assert all(stack[0].startswith("0xf") for stack in stacks), "the top frame is in the vDSO"
    assert [stack[1:5] for stack in stacks] == [["getppid", "inner", "outer", "main"]] * 3


@pytest.mark.kernels(*STOCK)
@pytest.mark.slow_on("7.3")
@either_policy
def test_uprobe_on_a_nop_has_every_frame(guest, frameless):
    true = {f"{function} {returns}": [[function, "inner", "outer", "main"]] * 3
            for function in ("bare", "pushing") for returns in ("uretprobes", "alone")}
    guest.run(insmod_scanning(frameless=frameless))
    assert {arguments: [stack[:4] for stack in names_of(guest, "probed-nop", arguments)]
            for arguments in true} == true


@pytest.mark.slow_on("5.10")
@pytest.mark.parametrize("program, frameless", [
    *(pytest.param(program, frameless, marks=pytest.mark.kernels(*STOCK))
      for program in ("newborn", "newborn32") for frameless in (0, 1)),
    pytest.param("newborn", 0, id="newborn", marks=pytest.mark.kernels("6.1-arm64"))])
def test_first_sample_of_a_clone_gains_no_frame(guest, program, frameless):
    """The child has made no call, so any frame that is added is invented."""
    stock = stacks_of(guest, program)[0]
    guest.run(insmod_scanning(frameless=frameless))
    loaded = stacks_of(guest, program)[0]
    names = {"stock": named(guest, program, stock), "loaded": named(guest, program, loaded)}
    assert names["stock"][0] == "clone" and "child" not in names["stock"]
    # The child inherits a frame pointer to main's call, and frameless can name main's own callers.
    if frameless and "main" in names["loaded"]:
        loaded = loaded[:names["loaded"].index("main") + 1]
    assert loaded[:1] == stock[:1] and is_subsequence(loaded, stock), names


@pytest.mark.kernels(*STOCK)
@pytest.mark.slow_on("5.10")
@either_policy
@pytest.mark.parametrize("program", ["retpoline", "retpoline32"])
def test_every_instruction_of_a_retpoline_has_its_caller(guest, program, frameless):
    install(guest, program)
    guest.run(insmod_scanning(frameless=frameless))
    printed = guest.run(f"SHOW_STACKS=1 step-oracle /tmp/bin/{program} 2>&1 | grep '^ stack'")
    stacks = [named(guest, program, stack) for stack in labelled(printed)["stack"]]
    # The compiler gives a thunk no size, and so it has no name here.
    in_thunk = [stack for stack in stacks if stack[0].startswith("0x")]
    # Twice a call, a store and a return.
    assert [stack[1:4] for stack in in_thunk] == [["dispatch", "outer", "main"]] * 6, in_thunk


@pytest.mark.kernels(*STOCK)
def test_whole_stack_of_a_thread_is_not_given_up(guest):
    guest.run(insmod_scanning(frameless=1))
    stacks = names_of(guest, "getppid", "thread")
    assert stacks == [["getppid", "inner", "outer", "start_thread", "clone3"]] * 3
    assert int(guest.run(f"cat {SYSFS}/frameless/gave_up")) == 0
