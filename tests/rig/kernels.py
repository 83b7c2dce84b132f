"""The list of kernels, and how each one is fetched or built."""

import os
import re
import shlex
import subprocess
import tomllib
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cache, cached_property
from pathlib import Path

from .cache import CHECKOUT, OWN, RigError, cached, run, say
from .debian import Archive, run_in_root
from .machines import MACHINES

KERNELS_DIR = CHECKOUT / "tests/kernels"
TEST_MODULES = CHECKOUT / "tests/modules"
BUILD_TOOLS = ["bash", "coreutils", "dash", "diffutils", "findutils", "grep", "gzip", "sed",
               "mawk", "tar", "xz-utils", "make", "gcc", "libc6-dev", "kmod", "dkms", "sparse"]
KERNEL_BUILD_TOOLS = ["bc", "bison", "flex", "dwarves", "libelf-dev", "libssl-dev", "patch",
                      "perl", "python3-minimal"]

DECOMPRESSORS = {".ko": "cat", ".xz": "xzcat", ".gz": "zcat", ".zst": "zstdcat"}
# The option behind each module that a test may ask for.
MODULE_OPTIONS = {
    "virtio_pci": "VIRTIO_PCI", "9pnet_virtio": "NET_9P_VIRTIO", "9p": "9P_FS", "ext4": "EXT4_FS",
    "virtio_blk": "VIRTIO_BLK", "fuse": "FUSE_FS", "overlay": "OVERLAY_FS", "brd": "BLK_DEV_RAM",
}


def version_key(text):
    return [int(number) for number in re.findall(r"\d+", text)]


@dataclass
class Kernel:
    name: str
    suite: str
    series: str
    architecture: str = "amd64"
    quick: bool | str = False
    stress: bool | str = False
    config: list = field(default_factory=list)
    patches: list = field(default_factory=list)
    wrong: list = field(default_factory=list)
    warns: list = field(default_factory=list)
    skips: dict = field(default_factory=dict)

    @property
    def machine(self):
        return MACHINES[self.architecture]

    @property
    def key(self):
        """Its directory in the cache."""
        return self.name

    @property
    def make_variables(self):
        return ""

    @cached_property
    def headers(self):
        return self.tree if self.config else self.root / f"usr/src/linux-headers-{self.release}"

    @cached_property
    def options(self):
        return dict(re.findall(r"^CONFIG_(\w+)=(.*)", (self.headers / ".config").read_text(), re.M))

    def has(self, *options):
        return all(option in self.options for option in options)

    def gets_wrong(self, case):
        return any(fnmatch(case, pattern) for pattern in self.wrong)

    def lacks(self, case):
        """The feature for lack of which the case may skip, or None."""
        return next((feature for pattern, feature in self.skips.items()
                     if fnmatch(case, pattern)), None)

    def newest_release(self, archive):
        def releases(prefix):
            return {name.removeprefix(prefix) for name in archive.names(prefix)
                    if re.fullmatch(rf"{prefix}\d[^-]*(-\d+)?-{self.machine.flavour}", name)}

        complete = releases("linux-image-") & releases("linux-headers-")
        wanted = [release for release in complete if release.startswith(f"{self.series}.")]
        if not wanted and self.suite.endswith("-backports"):
            say(f"{self.series} has left {self.suite}: taking its newest series")
            wanted = complete
        if not wanted:
            raise RigError(f"{self.suite} has no {self.series} kernel with image and headers")
        return max(wanted, key=version_key)

    def unpack_foreign(self, archive, packages, release, root):
        """They depend on a compiler of their own architecture, which could not run here."""
        needed = archive.dependencies(packages)
        parts = [f"{name}:{self.architecture}" for name in needed
                 if name.endswith(release) and "image" not in name]
        native = [name for name in needed if re.match("linux-(kbuild|headers-.*-common)", name)]
        archive.unpack([*BUILD_TOOLS, *native, f"gcc-{self.machine.triplet}"], root,
                       alone=packages + parts)

    @cached_property
    def root(self):
        """The suite's compiler, with the kernel's packages or its source."""
        tools = BUILD_TOOLS + (KERNEL_BUILD_TOOLS if self.config else [])

        def fetch(root):
            with Archive(self.suite, foreign=self.architecture) as archive:
                if self.config:
                    packages = [f"linux-source-{self.series}"]
                else:
                    release = self.newest_release(archive)
                    packages = [f"linux-{part}-{release}:{self.architecture}"
                                for part in ("image", "headers")]
                say(f"{self.name}: fetching {packages[0]} and its compiler from {self.suite}")
                if self.machine.triplet:
                    self.unpack_foreign(archive, packages, release, root)
                else:
                    archive.unpack(tools + packages, root)
            (root / "kernel").mkdir()
            if not self.config:
                run("/sbin/depmod", "--basedir", root, release)

        return cached(f"{self.name}/root", [self.suite, self.series, tools], fetch)

    @cached_property
    def tree(self):
        """The built source tree of a kernel that is not stock."""
        def build(tree):
            say(f"{self.name}: building the kernel (once; about 10 minutes on 2 cores)")
            run_in_root(self.root, f"/src/tests/kernels/build.sh {self.series} {' '.join(files)}",
                        {"/work": tree})

        files = self.patches + self.config
        inputs = [(KERNELS_DIR / name).read_text() for name in files + ["build.sh"]]
        return cached(f"{self.name}/tree", [self.series, inputs], build)

    @cached_property
    def release(self):
        if self.config:
            return (self.tree / "include/config/kernel.release").read_text().strip()
        return next((self.root / "lib/modules").iterdir()).name

    @property
    def image(self):
        if self.config:
            return self.tree / "arch/x86/boot/bzImage"
        packaged = self.root / f"lib/modules/{self.release}/vmlinuz"
        return packaged if packaged.exists() else self.root / f"boot/vmlinuz-{self.release}"

    @property
    def module_root(self):
        return self.root

    def stock_modules(self, *names):
        """By name and in the order of loading, the files that these need, unless built in."""
        wanted = [name for name in names if self.options.get(MODULE_OPTIONS[name]) == "m"]
        listing = run("/sbin/modprobe", "--all", "--show-depends", "--dirname", self.module_root,
                      "--set-version", self.release, *wanted) if wanted else ""
        return {name.replace("-", "_"):
                subprocess.check_output([DECOMPRESSORS[Path(path).suffix], Path(path).resolve()])
                for path, name in re.findall(r"insmod (.+/([^/.]+)\.ko\S*)", listing)}

    @property
    def header_mounts(self):
        """Where the headers lie in the kernel's root, and what must be mounted for that."""
        if self.config:
            return "/kernel", {"/kernel": self.tree}
        return f"/lib/modules/{self.release}/build", {}

    def run_with_headers(self, script, work):
        """Run a script in the kernel's root, in a copy of the module's source, with $KDIR set."""
        kdir, mounts = self.header_mounts
        for path in module_sources():
            copy, text = Path(work) / path, (CHECKOUT / path).read_bytes()
            if not copy.exists() or copy.read_bytes() != text:
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(text)
        settings = f"KDIR={shlex.quote(kdir)} MAKEFLAGS='-j{os.cpu_count()} {self.make_variables}'"
        if self.machine.triplet:
            settings += f" CROSS_COMPILE={self.machine.triplet}- ARCH={self.machine.kbuild}"
        return run_in_root(self.root, f"export {settings}\n{script}", {"/work": work}, mounts)

    @cached_property
    def module(self):
        def build(work):
            say(f"{self.name}: building the module for {self.release}")
            checks = "UBSAN_SANITIZE=y" if self.has("UBSAN") else ""
            self.run_with_headers(f'make -C "$KDIR" M="$PWD" {checks} modules', work)
            # As DKMS does. A guest takes seconds to read the rest.
            run(self.machine.tool("strip"), "--strip-debug", work / "callchain_fix.ko")

        inputs = [(path, (CHECKOUT / path).read_bytes()) for path in module_sources()]
        return cached(f"{self.key}/module-{OWN}-{self.image.stat().st_mtime_ns}", inputs, build,
                      incremental=True) / "callchain_fix.ko"

    @cached_property
    def test_modules(self):
        def build(work):
            self.run_with_headers('cp /src/tests/modules/* . && make -C "$KDIR" M="$PWD" modules',
                                  work)

        inputs = [(path.name, path.read_bytes()) for path in sorted(TEST_MODULES.iterdir())]
        return list(cached(f"{self.key}/test-modules-{OWN}",
                           [self.image.stat().st_mtime, inputs], build).glob("*.ko"))


def module_sources():
    patterns = ("Kbuild", "dkms.conf", "include/**/*.h", "src/module/**/*.[chS]",
                "scripts/probes/*.c")
    return sorted(path.relative_to(CHECKOUT) for pattern in patterns
                  for path in CHECKOUT.glob(pattern))


@cache
def listed():
    entries = tomllib.loads((KERNELS_DIR / "list.toml").read_text())
    return {name: Kernel(name, **entry) for name, entry in entries.items()}


def select(names):
    """The kernels that `names` asks for: a group, or names from the list."""
    kernels = listed()
    groups = {"quick": lambda kernel: kernel.quick is True, "ci": lambda kernel: kernel.quick,
              "all": lambda kernel: kernel.stress != "only",
              "stress": lambda kernel: kernel.stress, "none": lambda kernel: False,
              "stock": lambda kernel: not kernel.config and not kernel.machine.triplet}
    if names in groups:
        return list(filter(groups[names], kernels.values()))
    wanted = names.replace(",", " ").split()
    if not wanted or not set(wanted) <= set(kernels):
        raise RigError(f"KERNELS={names!r}: choose {', '.join(groups)}, "
                       f"or any of {', '.join(kernels)}")
    return [kernels[name] for name in wanted]


def with_tools(kernel):
    if kernel.machine.triplet:
        raise RigError(f"KERNELS={kernel.name}: only x86-64 guests have perf and bpftrace")
    return kernel
