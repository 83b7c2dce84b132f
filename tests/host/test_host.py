"""What needs no guest: the property tests, and the command line."""

import subprocess
from pathlib import Path

import pytest

from rig.cache import CHECKOUT, RigError, run
from rig.checkout import version
from rig.module import CLI


@pytest.mark.parametrize("name", sorted(path.stem for path in Path(__file__).parent.glob("*.c")))
def test_property(name):
    assert run(CHECKOUT / "build/host" / name) == ""


@pytest.mark.parametrize("target, runs", [("scan", 100000), ("arm64", 100000), ("step", 20000)])
def test_seeded_fuzzing(tmp_path, target, runs):
    output = run(CHECKOUT / f"build/fuzz-{target}", "-seed=1", f"-runs={runs}", "-max_len=512",
                 "-len_control=0", cwd=tmp_path)
    assert f"Done {runs} runs" in output


def test_help_and_version():
    assert run(CLI, "--help").startswith("Usage: callchain-fix check")
    assert run(CLI, "--version") == f"callchain-fix {version()}\n"


def test_cases_are_picked_by_name_or_fixup():
    listing = run(CLI, "check", "--list", "kernel_ip", "jit_*_trampoline").splitlines()
    assert [line.split()[0] for line in listing] == [
        "sched_switch", "jit_fentry_trampoline", "jit_fexit_trampoline"]


@pytest.mark.parametrize("arguments, cause", [
    ([], "no command"), (["cheque"], "'cheque'"), (["--jason"], "--jason"),
    (["check", "--list", "absent"], "'absent'"),
    (["status", "--verbose"], "Usage: "), (["status", "uretprobe"], "no argument"),
    (["status", "--json", "--prometheus"], "choose"), (["status", "--list"], "belongs to check"),
    (["check", "--prometheus"], "belongs to status"),
])
def test_bad_usage_names_its_cause(arguments, cause):
    done = subprocess.run([CLI, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr


@pytest.mark.parametrize("line, offered", [
    ("st", ["status"]), ("status --", ["--json", "--prometheus"]),
    ("check --json sched_s", ["sched_switch"]), ("check kernel_i", ["kernel_ip"]),
])
def test_completion(line, offered):
    assert run("bash", "-c", """
        . scripts/packaging/completion.bash
        COMP_WORDS=("$0" "$@") COMP_CWORD=$#
        _callchain_fix "$0" "${COMP_WORDS[-1]}"
        echo "${COMPREPLY[@]}"
        """, CLI, *line.split(), cwd=CHECKOUT).split() == offered


def test_command_is_one_static_file():
    assert "INTERP" not in run("readelf", "--program-headers", CLI)


@pytest.mark.parametrize("arguments, cause", [
    ("survey --seconds 0", "--seconds takes a whole number from 1 to 3600"),
    ("survey --seconds 3601", "--seconds takes"), ("survey --frequency 9x", "--frequency takes"),
    ("survey --pid=-1", "--pid takes"), ("survey nginx", "survey takes no argument"),
    ("status --seconds 1", "belong to survey"), ("survey --verbose", "belongs to check")])
def test_bad_option_is_named(arguments, cause):
    with pytest.raises(RigError, match=f"(?s)exited with 2:.*{cause}"):
        run(CLI, *arguments.split())
