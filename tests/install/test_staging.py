"""`make install` and `make uninstall` into a DESTDIR."""

from rig.cache import CHECKOUT, run
from rig.checkout import version
from rig.kernels import module_sources


def files_in(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


def test_install_and_uninstall(tmp_path):
    stage = tmp_path / "a stage"
    neighbour = "opt/tools/bin/other"
    (stage / neighbour).parent.mkdir(parents=True)
    (stage / neighbour).touch()

    run("make", "install", f"DESTDIR={stage}", "PREFIX=/opt/tools", cwd=CHECKOUT)
    assert files_in(stage) == {
        neighbour, "opt/tools/bin/callchain-fix",
        "opt/tools/share/man/man4/callchain_fix.4", "opt/tools/share/man/man8/callchain-fix.8",
        "opt/tools/share/bash-completion/completions/callchain-fix",
        "opt/tools/share/doc/callchain-fix/examples/callchain_fix.conf",
        *(f"usr/src/callchain_fix-{version()}/{path}" for path in
          (*module_sources(), "scripts/drop-weak-link.sh"))}
    assert version() in run(stage / "opt/tools/bin/callchain-fix", "--version")

    run("make", "uninstall", f"DESTDIR={stage}", "PREFIX=/opt/tools", cwd=CHECKOUT)
    assert files_in(stage) == {neighbour}
