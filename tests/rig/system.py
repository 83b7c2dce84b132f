"""A throwaway Debian system in a directory, in which commands run as root and may write."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from .cache import CACHE, CHECKOUT, run
from .debian import mirror


class System:
    def __init__(self, root, isolation):
        self.root = root
        self.isolation = isolation

    def run(self, script):
        return run("bwrap", "--die-with-parent", *self.isolation, "--bind", self.root, "/",
                   "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--chdir", "/work",
                   "--clearenv", "--setenv", "PATH", "/usr/local/bin:/usr/sbin:/usr/bin",
                   "--setenv", "DEBIAN_FRONTEND", "noninteractive", "--setenv", "INITRD", "No",
                   "bash", "-e", "-o", "pipefail", "-c", script)

    def apt(self, arguments):
        return self.run(f"apt-get --yes --no-install-recommends {arguments}")

    def traces(self):
        """The files that are named after the project, and the module indexes that name it."""
        return self.run("""
            find / -xdev -path /work -prune -o -iname '*callchain[-_]fix*' -print
            grep -ls callchain_fix /lib/modules/*/modules.* || true""").split()


def dkms_verdict(release, headers):
    """What dkms.conf prints, and whether DKMS would then build."""
    return run("bash", "-c", """
        kernelver=$0 kernel_source_dir=$1
        . ./dkms.conf
        [[ $0 =~ $BUILD_EXCLUSIVE_KERNEL ]] && echo builds || echo excluded
        """, release, headers, cwd=CHECKOUT)


def scratch():
    # Hard links need the cache's file system.
    return tempfile.TemporaryDirectory(prefix="system-", dir=CACHE)


@contextmanager
def copy_of(original):
    """Its files are hard links: they may be replaced, but not written to."""
    with scratch() as top:
        run("cp", "-al", original, f"{top}/root")
        yield System(Path(top, "root"), ["--unshare-user", "--uid", "0", "--unshare-net"])


@contextmanager
def bootstrapped(suite):
    """A minimal system with a working apt. This needs root."""
    with scratch() as top:
        run("mmdebstrap", "--mode=root", "--variant=apt", "--skip=cleanup/apt/lists",
            "--dpkgopt=force-unsafe-io", suite, f"{top}/root", mirror())
        Path(top, "root/work").mkdir()
        yield System(Path(top, "root"), [])
