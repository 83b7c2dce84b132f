"""A kernel running in QEMU, which takes shell commands and is watched for any complaint."""

import re
import select
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import disks
from .cache import CHECKOUT, RigError, cached, run
from .kernels import MODULE_OPTIONS
from .tools import tools_root

INIT = Path(__file__).with_name("init.sh")
NINE_P_MODULES = ["virtio_pci", "9pnet_virtio", "9p"]
COMMAND_LINE = "panic=-1 oops=panic loglevel=7 cryptomgr.notests random.trust_cpu=on"
# The notices about a processor's flaws are no complaints.
COMPLAINT = re.compile(
    r"(?<!RETBleed: )(?<!Stack Overflow: )(?<!ITS: )WARNING:"
    r"|BUG:|Oops|Kernel panic|KASAN:|UBSAN:|general protection|Call Trace:"
    r"|INFO: .*(stall|blocked|lock)|ftrace failed|scheduling while atomic")
# On a slow machine, stepping one program on arm64 takes over five minutes.
PATIENCE_SECONDS = 900


def has_9p(kernel):
    return kernel.has("9P_FS", "NET_9P_VIRTIO")


def initramfs(kernel):
    modules = NINE_P_MODULES if has_9p(kernel) else disks.MODULES
    for name in modules:
        if not kernel.has(MODULE_OPTIONS[name]):
            raise RigError(f"{kernel.release} lacks CONFIG_{MODULE_OPTIONS[name]}: a guest needs "
                           "virtio over PCI, with 9p or with block devices and ext4")

    def build(directory):
        top = directory / "top"
        for name in ("bin", "modules", "root"):
            (top / name).mkdir(parents=True)
        shutil.copy(tools_root(kernel.machine) / "usr/bin/busybox", top / "bin")
        shutil.copy(INIT, top / "init")
        for number, module in enumerate(kernel.stock_modules(*modules).values()):
            (top / f"modules/{number:02}.ko").write_bytes(module)
        run("sh", "-c", "find . | cpio --quiet -o -H newc -R 0:0 >../initramfs", cwd=top)

    inputs = [kernel.image.stat().st_mtime_ns, INIT.read_text(), modules]
    return cached(f"{kernel.key}/initramfs", inputs, build) / "initramfs"


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str


class Guest:
    """The module and `files` are in /tmp/bin, which is on the PATH."""

    def __init__(self, kernel, files=(), options="", root=None, counting=False, parallel=False):
        self.kernel = kernel
        self.files = [kernel.module, *files]
        self.options = options
        self.processor = None
        self.root = self.usual_root = root or tools_root(kernel.machine)
        self.counting = self.usually_counting = counting
        # With a thread for each CPU, a guest that patches its own text crashes.
        self.threads = "multi" if parallel else "single"

    @property
    def cpus(self):
        """While the guest is counting, a nanosecond is one instruction."""
        if not self.counting:
            return ["2"]
        # On arm64 the counter would tick once in 16 instructions.
        counter = ["-global", "max-arm-cpu.cntfrq=1000000000"]
        return ["1", "-icount", "shift=0,sleep=off",
                *counter * (self.kernel.architecture == "arm64")]

    def __enter__(self):
        self.begin_boot()
        self.await_boot()
        return self

    def begin_boot(self):
        self.is_booting = True
        self.console_read = 0
        self.failed = False
        self.scratch = tempfile.TemporaryDirectory(prefix="callchain_fix-guest-")
        top = Path(self.scratch.name)
        self.work = top / "work"
        (self.work / "bin").mkdir(parents=True)
        for path in self.files:
            shutil.copy(path, self.work / "bin")
        self.console = CHECKOUT / f"build/logs/{self.kernel.name}-{top.name[-8:]}.log"
        self.console.parent.mkdir(parents=True, exist_ok=True)
        self.console.touch()

        self.gdb_stub = top / "gdb"
        machine = self.kernel.machine
        self.courier = None if has_9p(self.kernel) else disks.Courier(self.work, top / "archive")
        self.qemu = subprocess.Popen([
            "setpriv", "--pdeathsig", "KILL",
            *machine.qemu.split(), "-cpu", self.processor or machine.processor,
            "-accel", f"tcg,thread={self.threads}",
            "-smp", *self.cpus, "-m", "2G", "-nodefaults", "-nic", "none", "-display", "none",
            "-no-reboot", "-serial", f"file:{self.console}", *machine.command_port.split(),
            "-gdb", f"unix:{self.gdb_stub},server=on,wait=off",
            *self.shares(),
            "-kernel", self.kernel.image, "-initrd", initramfs(self.kernel),
            "-append", f"{COMMAND_LINE} {machine.kernel_options} {self.options} "
                       f"COMMAND_TTY={machine.command_tty} RECORDS={self.send_work()}",
        ], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def await_boot(self):
        if self.is_booting:
            self.is_booting = False
            self.answer("booting")

    def send_work(self):
        return self.courier.send() if self.courier else 0

    def shares(self):
        """QEMU's options for the root and for /work."""
        if self.courier:
            disk = "if=virtio,format=raw,cache=unsafe"
            return ["-drive", f"{disk},readonly=on,file={disks.root_image(self.root)}",
                    "-drive", f"{disk},file={self.courier.disk}"]
        share = "local,security_model=none,multidevs=remap"
        return ["-virtfs", f"{share},mount_tag=tools,readonly=on,path={self.root}",
                "-virtfs", f"{share},mount_tag=work,path={self.work}"]

    def __exit__(self, *_):
        try:
            if self.is_booting:
                self.console.unlink()
            elif not self.failed:
                self.power_off()
        finally:
            self.qemu.kill()
            self.qemu.wait()
            self.scratch.cleanup()

    def power_off(self):
        try:
            self.qemu.communicate(b"off\n", PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            self.fail("the guest hung while powering off")
        if "reboot: Power down" not in self.new_log():
            self.fail("the guest did not power off cleanly")
        self.console.unlink()

    def begin_reboot(self, options="", processor=None, root=None, counting=False):
        """The next command waits for the boot, so one that another reboot follows costs nothing."""
        self.__exit__()
        self.counting = counting or self.usually_counting
        self.options, self.processor, self.root = options, processor, root or self.usual_root
        self.begin_boot()

    def reboot(self, *settings, **named_settings):
        self.begin_reboot(*settings, **named_settings)
        self.await_boot()

    @property
    def is_usual(self):
        return not (self.failed or self.options or self.processor or self.root != self.usual_root
                    or self.counting != self.usually_counting)

    def fail(self, what):
        self.failed = True
        self.qemu.kill()
        self.qemu.wait()
        raise RigError(f"{self.kernel.name}: {what}. The end of {self.console}:\n"
                       + self.console.read_text(errors="replace")[-1500:])

    def new_log(self):
        """The console's whole lines since the last call. A complaint in them ends the guest."""
        text = self.console.read_bytes()[self.console_read:]
        text = text[:text.rfind(b"\n") + 1]
        self.console_read += len(text)
        text = text.decode(errors="replace")
        if complaint := COMPLAINT.search(text):
            self.fail(f"the kernel complained:\n{text[complaint.start():][:3000]}\n")
        return text

    def answer(self, doing):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not select.select([self.qemu.stdout], [], [], 5)[0]:
            # After a double fault a guest may not get as far as to reboot.
            if b"Kernel panic" in self.console.read_bytes()[self.console_read:]:
                self.new_log()
            if time.monotonic() > deadline:
                self.fail(f"the guest hung while {doing}")
        line = self.qemu.stdout.readline()
        self.log = self.new_log()
        if not line:
            self.fail(f"the guest died while {doing}")
        return line

    def attempt(self, script):
        """Run a bash script. What the kernel printed meanwhile is in self.log."""
        self.await_boot()
        if self.qemu.poll() is not None:
            self.fail("the guest has died")
        (self.work / "command").write_text(f"set -e -o pipefail\n{script}\n")
        self.qemu.stdin.write(b"run %d\n" % self.send_work())
        status = int(self.answer(f"running {script!r}"))
        if self.courier:
            self.courier.receive()
        return Outcome(status, *((self.work / name).read_text(errors="replace")
                                 for name in ("stdout", "stderr")))

    def run(self, script):
        outcome = self.attempt(script)
        if outcome.status:
            raise RigError(f"{self.kernel.name}: {script!r} exited with {outcome.status}:\n"
                           f"{outcome.stdout[-2000:]}{outcome.stderr[-2000:]}{self.log[-2000:]}")
        return outcome.stdout

    @contextmanager
    def background(self, command, until="true"):
        """Keep a command running, from when the shell condition `until` holds. It ends by SIGINT.

        Gives the guest's file that holds its output.
        """
        pid, output = self.run(f"""
            set -m
            output=$(mktemp)
            bash -c {shlex.quote(command)} >$output 2>&1 &
            until {until}; do kill -0 $! || {{ cat $output; exit 1; }}; sleep 0.2; done >&2
            echo $! $output""").split()
        try:
            yield output
        finally:
            if not self.failed:
                self.run(f"""
                    kill -INT -- -{pid} || {{ cat {output}; exit 1; }}
                    while kill -0 -- -{pid}; do sleep 0.2; done""")
