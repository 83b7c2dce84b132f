"""Packages of any Debian suite, unpacked into directories that need no root to use."""

import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .cache import CHECKOUT, RigError, run

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def mirror():
    found = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not found:
        raise RigError("apt knows no Debian mirror: run `apt-get update`")
    return found[0]


class Archive:
    """A private apt, which knows one suite and has nothing installed."""

    def __init__(self, suite, native="amd64", foreign=None):
        self.suite = suite
        self.architectures = native, foreign or native

    def __enter__(self):
        self.scratch = tempfile.TemporaryDirectory(prefix="callchain_fix-apt-")
        self.top = top = Path(self.scratch.name)
        for part in ("etc/apt/preferences.d", "var/lib/apt/lists/partial",
                     "var/cache/apt/archives/partial"):
            (top / part).mkdir(parents=True)
        (top / "status").touch()
        suites = {self.suite, self.suite.removesuffix("-backports")}
        (top / "etc/apt/sources.list").write_text(
            "".join(f"deb [signed-by={KEYRING}] {mirror()} {suite} main\n" for suite in suites))
        self.options = [f"-o{setting}" for setting in (
            f"Dir={top}", f"Dir::State::status={top}/status",
            f"APT::Architecture={self.architectures[0]}",
            f"APT::Architectures={','.join(self.architectures)}", "APT::Install-Recommends=false",
            "APT::Sandbox::User=root", "Acquire::Languages=none", "Acquire::Retries=3",
            f"APT::Default-Release={self.suite}")]
        self.apt("apt-get", "update", "--error-on=any")
        return self

    def __exit__(self, *_):
        self.scratch.cleanup()

    def apt(self, tool, *arguments):
        return run(tool, *self.options, *arguments, cwd=self.top)

    def names(self, prefix):
        return self.apt("apt-cache", "pkgnames", prefix).split()

    def dependencies(self, packages):
        listing = self.apt("apt-cache", "depends", "--important", *packages)
        return set(re.findall(r"Depends: <?([^:>\s]+)", listing))

    def unpack(self, packages, root, alone=()):
        """Unpack `packages` with what they depend on, and `alone` without. No script runs."""
        self.apt("apt-get", "install", "--download-only", "--yes", *packages)
        if alone:
            self.apt("apt-get", "download", *alone)
        for name in ("bin", "sbin", "lib", "lib64"):
            (root / "usr" / name).mkdir(parents=True)
            (root / name).symlink_to(f"usr/{name}")
        for name in ("dev", "proc", "sys", "tmp", "run", "work", "src"):
            (root / name).mkdir()

        def extract(package):
            run("bash", "-o", "pipefail", "-c",
                'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink -C "$1"',
                package, root)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(extract, self.top.glob("**/*.deb")))
        for name, target in (("awk", "mawk"), ("cc", "gcc")):
            (root / "usr/bin" / name).symlink_to(target)


def run_in_root(root, script, binds, read_only={}):
    """Run a shell script in an unpacked root, with the checkout read-only at /src."""
    mounts = [word for inside, outside in binds.items() for word in ("--bind", outside, inside)]
    mounts += [word for inside, outside in read_only.items()
               for word in ("--ro-bind", outside, inside)]
    # perf would read the files of a host's process that has the id of one that a guest recorded.
    return run("bwrap", "--die-with-parent", "--unshare-pid",
               "--ro-bind", root, "/", "--dev", "/dev",
               "--proc", "/proc", "--tmpfs", "/tmp", "--ro-bind", CHECKOUT, "/src", *mounts,
               "--chdir", "/work", "--clearenv", "--setenv", "PATH", "/usr/bin:/usr/sbin",
               "bash", "-e", "-o", "pipefail", "-c", script)
