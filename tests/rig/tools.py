"""The guests' root file system: Debian's own tracers and the programs that they trace."""

from .cache import cached, say
from .debian import Archive

SUITE = "trixie"
PACKAGES = ["base-files", "bash", "busybox-static", "coreutils", "dash", "grep", "sed", "mawk",
            "kmod", "util-linux", "linux-perf", "bpftrace", "libbpf-tools", "redis-server"]


def tools_root():
    def fetch(root):
        say(f"fetching perf and bpftrace from {SUITE}")
        with Archive(SUITE) as archive:
            archive.unpack(PACKAGES, root)

    return cached("tools", [SUITE, PACKAGES], fetch)
