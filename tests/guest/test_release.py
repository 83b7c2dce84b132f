"""What users have from release 0.2.0 works with today's module."""

import json
import shutil

import pytest

from rig.cache import cached, run
from rig.checkout import OLD_COMMIT, OLD_VERSION, unpack_old_release
from rig.module import PARAMETERS, SYSFS, insmod

pytestmark = pytest.mark.kernels("6.1")


@pytest.fixture(scope="module")
def release():
    def build(directory):
        unpack_old_release(directory)
        run("make", "cli", cwd=directory)

    return cached(f"release-{OLD_VERSION}", [OLD_COMMIT], build)


def test_its_command_reads_and_checks_the_module(guest, release):
    shutil.copy(release / "build/callchain-fix", guest.work / "old-command")
    guest.run(insmod())
    old, new = (json.loads(guest.run(f"{command} status --json"))
                for command in ("/work/old-command", "callchain-fix"))
    assert [fixup["name"] for fixup in old["fixups"]] == [fixup["name"] for fixup in new["fixups"]]
    assert "callchain_fix_loaded 1" in guest.run("/work/old-command status --prometheus")
    report = json.loads(guest.run(f"echo 1 >{SYSFS}/exempt; /work/old-command check --json"))
    assert report["right"] and all(case["result"] == "right" or guest.kernel.lacks(case["name"])
                                   for case in report["cases"])


def test_uretprobes_are_repaired_without_any_allowance(guest, release):
    """That command does not exempt itself, and each of its stacks is a new process's first."""
    shutil.copy(release / "build/callchain-fix", guest.work / "old-command")
    guest.run(insmod(scan_limit=0))
    assert "0 wrong, 0 skipped" in guest.run("/work/old-command check 'uretprobe_*'")


def test_its_modprobe_lines_load_the_module(guest, release):
    example = (release / "scripts/packaging/modprobe.conf").read_text().splitlines()
    settings = dict(word.split("=") for line in example if line.startswith("#options")
                    for word in line.split()[2:])
    guest.run(insmod(**settings))
    assert settings and settings == {
        name: str(int(guest.run(f"cat {PARAMETERS}/{name}") == "Y\n")) for name in settings}
