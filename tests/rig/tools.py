"""The guests' root file system: Debian's own tracers and the programs that they trace."""

from .cache import cached, say
from .debian import Archive
from .machines import AMD64

BASE = ["base-files", "bash", "busybox-static", "coreutils", "dash", "grep", "sed", "mawk",
        "kmod", "util-linux"]
# nginx looks up its user.
ACCOUNTS = {"etc/passwd": "root::0:0::/tmp:/bin/bash\n", "etc/group": "root::0:\n"}


def tools_root(machine=AMD64):
    packages = BASE + list(machine.tools)

    def fetch(root):
        say(f"fetching the tools for {machine.name} guests from {machine.tools_suite}")
        with Archive(machine.tools_suite, machine.name) as archive:
            archive.unpack(packages, root)
        for name, line in ACCOUNTS.items():
            (root / name).write_text(line)

    return cached("tools" if machine is AMD64 else f"tools-{machine.name}",
                  [machine.tools_suite, packages, ACCOUNTS], fetch)
