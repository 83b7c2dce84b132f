"""What needs no guest: the property tests, and the command line."""

import re
import subprocess
from pathlib import Path

import pytest

from rig.cache import CHECKOUT, run
from rig.module import CLI


@pytest.mark.parametrize("name", sorted(path.stem for path in Path(__file__).parent.glob("*.c")))
def test_property(name):
    assert run(CHECKOUT / "build/host" / name) == ""


def test_seeded_fuzzing(tmp_path):
    output = run(CHECKOUT / "build/fuzz-scan", "-seed=1", "-runs=100000", "-max_len=512",
                 cwd=tmp_path)
    assert "Done 100000 runs" in output


def test_help_and_version():
    assert run(CLI, "--help").startswith("Usage: callchain-fix check")
    version = re.search(r'PACKAGE_VERSION="(.*)"', (CHECKOUT / "dkms.conf").read_text())[1]
    assert run(CLI, "--version") == f"callchain-fix {version}\n"


def test_cases_are_picked_by_name_or_fixup():
    listing = run(CLI, "check", "--list", "kernel_ip", "jit_*_trampoline").splitlines()
    assert [line.split()[0] for line in listing] == [
        "sched_switch", "jit_fentry_trampoline", "jit_fexit_trampoline"]


@pytest.mark.parametrize("arguments, cause", [
    ([], "no command"), (["cheque"], "'cheque'"), (["--jason"], "--jason"),
    (["check", "--list", "absent"], "'absent'"),
])
def test_bad_usage_names_its_cause(arguments, cause):
    done = subprocess.run([CLI, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
