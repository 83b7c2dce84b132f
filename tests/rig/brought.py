"""A kernel that the user brings: a built tree, or an image with its headers and modules."""

import hashlib
import re
import shutil
from functools import cached_property
from pathlib import Path

from .cache import RigError, cached, run, say
from .debian import Archive
from .kernels import BUILD_TOOLS, Kernel

NAME = "brought"
ARCHITECTURES = {"X86_64": "amd64", "X86_32": "i386", "ARM64": "arm64"}
# The suite that has each GCC. Its C library also runs the programs among the headers.
SUITES = {9: "bullseye", 10: "bullseye", 11: "bookworm", 12: "bookworm", 13: "trixie", 14: "trixie"}
IMAGES = ("arch/x86/boot/bzImage", "arch/arm64/boot/Image", "vmlinuz*", "bzImage", "Image",
          "boot/vmlinuz*", "lib/modules/*/vmlinuz", "usr/lib/modules/*/vmlinuz")
HEADERS = (".", "*", "usr/src/*", "usr/src/kernels/*")
RELEASE_HEADER = "include/generated/utsrelease.h"


def only_one(directory, found, what):
    found = sorted({path.resolve() for path in found})
    if len(found) != 1:
        raise RigError(f"KERNEL={directory} must hold one {what}, and has "
                       f"{', '.join(map(str, found)) or 'none'}")
    return found[0]


class BroughtKernel(Kernel):
    """Nothing is known of it beforehand, and nothing in its directory is changed."""

    def __init__(self, directory):
        self.directory = directory = Path(directory).resolve()
        if not directory.is_dir():
            raise RigError(f"KERNEL={directory} is no directory")
        self.own_image = only_one(
            directory, (path for pattern in IMAGES for path in directory.glob(pattern)),
            "kernel image, such as boot/vmlinuz-* or arch/x86/boot/bzImage")
        self.headers = only_one(
            directory, (path.parents[2] for pattern in HEADERS
                        for path in directory.glob(f"{pattern}/{RELEASE_HEADER}")),
            f"tree of headers, with {RELEASE_HEADER}")
        for name in (".config", "Module.symvers"):
            if not (self.headers / name).exists():
                raise RigError(f"{self.headers} lacks {name}: was `make modules` run?")
        architectures = [name for option, name in ARCHITECTURES.items() if self.has(option)]
        if not architectures:
            raise RigError(f"KERNEL={directory} is not for x86 or arm64")
        if self.has("CC_IS_CLANG"):
            raise RigError(f"KERNEL={directory} was built with Clang, and the tests use GCC")
        self.own_gcc = int(self.options.get("GCC_VERSION", 0)) // 10000
        self.gcc = min(max(self.own_gcc, min(SUITES)), max(SUITES))
        # From some release on, the ORC unwinder warns in the graph tracer's trampoline.
        super().__init__(NAME, SUITES[self.gcc], "", architectures[0],
                         warns=["graph_trampoline"] if self.has("UNWINDER_ORC") else [])

    @cached_property
    def key(self):
        return f"{NAME}/{hashlib.sha256(bytes(self.directory)).hexdigest()[:8]}"

    @cached_property
    def release(self):
        return re.search('"(.*)"', (self.headers / RELEASE_HEADER).read_text())[1]

    @property
    def image(self):
        return self.own_image

    @property
    def make_variables(self):
        # The objtool of a kernel from GCC 8 does not know GCC 9's names for cold code.
        older = " KCFLAGS=-fno-reorder-blocks-and-partition" if self.own_gcc < self.gcc else ""
        return f"CC={self.machine.tool(f'gcc-{self.gcc}')}{older}"

    @cached_property
    def module(self):
        """The one that the user has built with the vendor's own compiler, if there is one."""
        own = self.directory / "callchain_fix.ko"
        return own if own.exists() else super().module

    @cached_property
    def root(self):
        """Debian's GCC of the kernel's version, or of the nearest."""
        compiler = "-".join(filter(None, (f"gcc-{self.gcc}", self.machine.triplet)))
        packages = [*BUILD_TOOLS, compiler, "libelf-dev", "libssl-dev", "dwarves"]

        def fetch(root):
            say(f"{self.name}: fetching {compiler} from {self.suite}")
            with Archive(self.suite) as archive:
                archive.unpack(packages, root)
            (root / "kernel").mkdir()
            # Packaged headers refer to each other by their installed paths.
            shutil.rmtree(root / "usr/src", ignore_errors=True)
            (root / "usr/src").symlink_to("/kernel/usr/src")

        return cached(f"{NAME}/{compiler}", [self.suite, packages], fetch)

    @property
    def header_mounts(self):
        return f"/kernel/{self.headers.relative_to(self.directory)}", {"/kernel": self.directory}

    @cached_property
    def module_root(self):
        """The kernel's modules, indexed by depmod, which a package that is only unpacked lacks."""
        def index(root):
            modules = root / f"lib/modules/{self.release}"
            modules.mkdir(parents=True)
            for path in found:
                (modules / path.name).unlink(missing_ok=True)
                (modules / path.name).symlink_to(path)
            for name in ("modules.builtin", "modules.order"):
                lists = [*self.directory.glob(name), *self.directory.glob(f"**/modules/*/{name}")]
                (modules / name).write_bytes(lists[0].read_bytes() if lists else b"")
            run("/sbin/depmod", "--basedir", root, self.release)

        found = sorted(path for path in self.directory.rglob("*.ko*")
                       if re.search(r"\.ko(\.(xz|gz|zst))?$", path.name))
        return cached(f"{self.key}/modules", [found, self.image.stat().st_mtime_ns], index)
