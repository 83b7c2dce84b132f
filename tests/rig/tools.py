"""The guests' root file system: Debian's own tracers and the programs that they trace."""

from .cache import cached, say
from .debian import Archive
from .machines import AMD64

BASE = ["base-files", "bash", "busybox-static", "coreutils", "dash", "grep", "sed", "mawk",
        "kmod", "util-linux"]
# nginx looks up its user.
ACCOUNTS = {"etc/passwd": "root::0:0::/tmp:/bin/bash\n", "etc/group": "root::0:\n"}


def guest_root(name, suite, architecture, packages):
    def fetch(root):
        say(f"fetching the tools for {architecture} guests from {suite}")
        with Archive(suite, architecture) as archive:
            archive.unpack(packages, root)
        for path, line in ACCOUNTS.items():
            (root / path).write_text(line)

    return cached(name, [suite, packages, ACCOUNTS], fetch)


def tools_root(machine=AMD64):
    return guest_root("tools" if machine is AMD64 else f"tools-{machine.name}",
                      machine.tools_suite, machine.name, BASE + list(machine.tools))


def dkms_root(kernel):
    """All that a host has for DKMS, for the kernel's own architecture."""
    return guest_root(f"{kernel.key}/dkms-root", kernel.suite, kernel.architecture,
                      BASE + ["dkms", "diffutils", "findutils", f"linux-headers-{kernel.release}"])


def newest_perf_root():
    return guest_root("newest-perf", "trixie-backports", "amd64", BASE + ["linux-perf"])
