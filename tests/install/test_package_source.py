"""The files that `make deb` and `make rpm` copy, without the time that a package takes."""

from rig.cache import run
from rig.checkout import clone, version


def test_command_builds_and_installs_from_a_packages_source(tmp_path):
    clone(tmp_path / "clone")
    install = (f"$(MAKE) -C build/deb/source install CFLAGS=-O0 DESTDIR={tmp_path}/root"
               " && touch build/deb/stand-in.deb")
    run("make", "-j2", "deb", f"build_deb={install}", cwd=tmp_path / "clone")
    assert version() in run(tmp_path / "root/usr/local/bin/callchain-fix", "--version")
    assert (tmp_path / f"root/usr/src/callchain_fix-{version()}/Kbuild").exists()
