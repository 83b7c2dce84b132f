"""What the manual tells an operator to do, in new Debian 12 systems."""

import json
import re
import shutil

import pytest

from rig.cache import CHECKOUT, RigError
from rig.checkout import OLD_VERSION, clone, unpack_old_release, version
from rig.guest import Guest
from rig.kernels import Kernel
from rig.runtimes import spinning
from rig.system import bootstrapped

SUITE = "bookworm"
FIRST_KERNEL = "linux-image-amd64 linux-headers-amd64"
BUSY_PROGRAM = "mawk -W interactive 'BEGIN { print 1; for (;;) s = i++ \"\" }'"


def packages_named_in(page):
    text = (CHECKOUT / page).read_text().replace("\\\n", "")
    return " ".join(re.findall(r"^ +sudo apt install ([a-z][^#$\n]*)", text, re.M))


def release_of(system, flavour):
    return next(path.name for path in (system.root / "lib/modules").iterdir()
                if re.fullmatch(rf"[\d.]+-\d+-{flavour}", path.name))


def installed_versions(system):
    """By release, as modprobe would find them."""
    return {release.name: system.run(f"modinfo -k {release.name} -F version callchain_fix").strip()
            for release in (system.root / "lib/modules").iterdir()}


@pytest.fixture(scope="module")
def builder():
    """It has the packages that the README names, a clone, and the last release."""
    with bootstrapped(SUITE) as system:
        system.apt(f"install {FIRST_KERNEL} {packages_named_in('README.md')}")
        clone(system.root / "work/clone")
        unpack_old_release(system.root / "work/old")
        yield system


@pytest.fixture(scope="module")
def packages(builder):
    builder.apt(f"install lintian rpmlint {packages_named_in('docs/install.md')}")
    builder.run("make -C old -j2 deb rpm; make -C clone -j2 deb rpm")
    return builder.root / "work"


def test_make_install(builder):
    release = release_of(builder, "amd64")
    builder.run(f"make -C old install KVER={release}")
    with pytest.raises(RigError, match="Kernel 6.1.0-0 has no headers.*Nothing was changed"):
        builder.run("make -C clone install KVER=6.1.0-0")
    builder.run("cp -a clone broken; echo fault >>broken/src/module/core/main.c")
    with pytest.raises(RigError, match="does not build.*Nothing was changed"):
        builder.run(f"make -C broken install KVER={release}")
    assert installed_versions(builder) == {release: OLD_VERSION}

    for _ in range(2):
        builder.run(f"make -C clone install KVER={release}")
    assert installed_versions(builder) == {release: version()}
    assert not [path for path in builder.traces() if OLD_VERSION in path]
    assert version() in builder.run("callchain-fix --version")

    builder.run("make -C clone uninstall")
    assert builder.traces() == []


def test_make_install_leaves_other_copies_alone(builder):
    copy = f"/usr/src/callchain_fix-{OLD_VERSION}"
    builder.run("dkms add ./old")
    with pytest.raises(RigError, match=f"{copy} was installed in another way"):
        builder.run(f"make -C clone install KVER={release_of(builder, 'amd64')}")
    builder.run("make -C clone uninstall")
    builder.run(f"dkms remove callchain_fix/{OLD_VERSION} --all && rm -r {copy}")
    assert builder.traces() == []


def test_plain_make(builder):
    release = release_of(builder, "amd64")
    builder.run(f"make -C clone KDIR=/lib/modules/{release}/build")
    assert builder.run("modinfo -F vermagic clone/callchain_fix.ko").startswith(release)


def test_linters_find_nothing(builder, packages):
    assert builder.run("lintian --allow-root --display-info clone/build/deb/*.changes") == ""
    assert "2 packages and 0 specfiles checked; 0 errors, 0 warnings" in builder.run(
        "cd clone; rpmlint -c scripts/packaging/rpmlint.toml build/rpm/*.rpm")


def test_rpm_scripts_drive_dkms(builder, packages):
    release = release_of(builder, "amd64")
    for tree, expected in (("old", OLD_VERSION), ("clone", version())):
        builder.run(f"rpm --upgrade --nodeps {tree}/build/rpm/*.rpm")
        assert installed_versions(builder) == {release: expected}
    builder.run("rpm --erase callchain-fix callchain-fix-dkms")
    assert builder.traces() == []


def test_rpm_needs_headers_and_reports_a_failed_build(builder, packages):
    release = release_of(builder, "amd64")
    assert "kernel-devel" in builder.run("rpm -qp --requires clone/build/rpm/*dkms*.rpm")
    said = builder.run(f"""
        mv /lib/modules/{release}/build/include{{,.away}}
        rpm --upgrade --nodeps clone/build/rpm/*.rpm || true
        mv /lib/modules/{release}/build/include{{.away,}}
        rpm --erase callchain-fix callchain-fix-dkms""")
    assert f"could not be built for kernel {release}" in said and "scriptlet failed" in said


def boot(system, release):
    kernel = Kernel(f"packaged-{release}", SUITE, "6.1")
    kernel.root, kernel.release = system.root, release
    kernel.module = system.root / f"lib/modules/{release}/updates/dkms/callchain_fix.ko"
    return Guest(kernel, root=system.root)


def wrong_fixups(guest):
    report = json.loads(guest.attempt("callchain-fix check --json").stdout)
    assert report["right"]
    return {entry["fixup"] for entry in report["advice"]}


def test_readme_from_install_to_survey(builder):
    """The README's lines as they stand. Only a guest may run those that probe the kernel."""
    release = release_of(builder, "amd64")
    lines = re.findall(r"^ +((?:make cli|sudo (?!apt)).*)", (CHECKOUT / "README.md").read_text(),
                       re.M)
    install, *commands = (line.replace("sudo ", "") for line in lines)
    builder.run(f"cd clone; export KVER={release}; {install}")
    with boot(builder, release) as guest, spinning(guest, BUSY_PROGRAM):
        outcomes = [guest.attempt(f"PATH+=:/usr/local/bin; {command}") for command in commands]
    builder.run("make -C clone uninstall")
    # check finds the stock kernel's faults.
    assert [outcome.status for outcome in outcomes] == [0, 1, 0, 0]
    before, after = (float(re.search(r"^mawk +\d+ +([\d.]+)%", outcome.stdout, re.M)[1])
                     for outcome in (outcomes[0], outcomes[-1]))
    assert before < 5 and after > 80


def test_debs_from_install_to_purge(packages):
    with bootstrapped(SUITE) as host:
        for tree in ("old", "clone"):
            shutil.copytree(packages / tree / "build/deb", host.root / "work" / tree,
                            ignore=shutil.ignore_patterns("source"))
        host.apt(f"install {FIRST_KERNEL}")
        host.apt("install ./old/*.deb")
        assert installed_versions(host) == {release_of(host, "amd64"): OLD_VERSION}
        host.run("""
            mkdir -p /etc/modprobe.d
            sed '/stack_dump/s/^#//' /usr/share/doc/callchain-fix/examples/callchain_fix.conf \\
                >/etc/modprobe.d/own.conf""")

        host.apt("install ./clone/*.deb")
        host.apt("install linux-{image,headers}-{rt,cloud}-amd64")
        assert installed_versions(host) == {release_of(host, flavour): version()
                                            for flavour in ("amd64", "rt-amd64", "cloud-amd64")}
        assert not [path for path in host.traces() if OLD_VERSION in path]

        for flavour in ("amd64", "rt-amd64"):
            with boot(host, release_of(host, flavour)) as guest:
                assert guest.attempt("callchain-fix status").status == 3
                assert wrong_fixups(guest) > {"uretprobe", "jit_frames", "stack_dump"}
                guest.run("modprobe callchain_fix")
                assert wrong_fixups(guest) == {"stack_dump"}
                guest.run("echo 1 >/sys/module/callchain_fix/parameters/stack_dump")
                guest.run("""
                    callchain-fix check; callchain-fix status; callchain-fix survey --seconds 1
                    modprobe -r callchain_fix""")

        host.apt("purge callchain-fix callchain-fix-dkms")
        assert host.traces() == []
