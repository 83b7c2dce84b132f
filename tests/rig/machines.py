"""The architectures of the guests, by Debian's names."""

from dataclasses import dataclass, field
from fnmatch import fnmatch


@dataclass(frozen=True)
class Machine:
    name: str
    # What ends the name of the stock kernel's release.
    flavour: str
    qemu: str
    processor: str
    kernel_options: str
    tools_suite: str
    tools: tuple
    # Of the cross compiler, if the host's own will not do.
    triplet: str = ""
    # The device that commands come in by: QEMU's options for it, and its name in the guest.
    command_port: str = "-serial stdio"
    command_tty: str = "ttyS1"
    # The cases of x86-64 that the command lacks here.
    absent_cases: tuple = ()
    # The fixups that never act here, each with its state and its reason.
    idle_fixups: dict = field(default_factory=dict, compare=False)

    def has_case(self, case):
        return not any(fnmatch(case, pattern) for pattern in self.absent_cases)

    def native_case(self, case):
        """The case that runs a process of the machine's own width."""
        return case if self.has_case(case) else f"{case}_32"

    @property
    def kbuild(self):
        return "arm64" if self.name == "arm64" else "x86"

    def tool(self, name):
        return f"{self.triplet}-{name}" if self.triplet else name


CLI_LIBRARIES = ("libbpf-dev", "libdw-dev", "libelf-dev", "libjson-c-dev", "zlib1g-dev",
                 "libbz2-dev", "liblzma-dev")
# The default machine computes its interrupt routes, which under KASAN times out.
PC = "-machine q35"
PC_OPTIONS = "console=ttyS0 no_timer_check"
ALL_SAMPLED = "not-needed", "this kernel samples all of the user's registers"
ABSENT = "not on this architecture: "
ONLY_X86_64 = "unsupported", f"{ABSENT}it reads only the code of x86-64"

AMD64 = Machine("amd64", "amd64", f"qemu-system-x86_64 {PC}", "max,la57=off", PC_OPTIONS,
                "trixie", ("linux-perf", "bpftrace", "libbpf-tools", "redis-server", "sqlite3",
                           "python3-minimal", "git", "xz-utils", "nginx", "nodejs", "perl",
                           "luajit", "postgresql", "php-cli", "default-jre-headless", "openssl",
                           "cpp", "erlang-base"))
# The root of the next two is also the cross compiler's. The i386 kernel warns about two of QEMU's
# AMD processors, and has its BPF JIT off by default.
I386 = Machine("i386", "686-pae", f"qemu-system-i386 {PC}", "max,vendor=GenuineIntel",
               f"{PC_OPTIONS} sysctl.net.core.bpf_jit_enable=1", "bookworm",
               (*CLI_LIBRARIES, "linux-perf", "sqlite3"),
               "i686-linux-gnu",
               absent_cases=("jit_nested", "jit_dispatcher", "ftrace_redirect", "user_regs",
                             "stack_dump", "signal", "frameless", "uretprobe_*[!2]",
                             "frameless_*[!2]", "uprobe*[!2]", "signal_*[!2]", "table_*[!2]",
                             "no_frame_pointers"),
               idle_fixups={"user_regs": ALL_SAMPLED, "frameless": ONLY_X86_64})
# The standard algorithm of pointer authentication is slow to emulate.
ARM64 = Machine("arm64", "arm64",
                "qemu-system-aarch64 -machine virt,gic-version=3", "max,pauth-impdef=on",
                "console=ttyAMA0", "bookworm",
                (*CLI_LIBRARIES, "libstdc++-12-dev", "linux-perf", "bpftrace", "sqlite3"),
                "aarch64-linux-gnu", "-chardev stdio,id=port -device pci-serial,chardev=port",
                "ttyS0",
                absent_cases=("*_32", "jit_dispatcher", "ftrace_redirect", "user_regs",
                              "stack_dump", "kprobe_optimised", "kprobe_slot", "no_frame_pointers"),
                idle_fixups={
                    "user_regs": ALL_SAMPLED,
                    "frameless": ONLY_X86_64,
                    "kernel_ip": ("not-needed", "this kernel always stores the sampled address"),
                    "stack_dump": ("unsupported",
                                   f"{ABSENT}perf copies the stack in code that cannot be traced"),
                    "fast_unwind": ("unsupported", f"{ABSENT}its direct reads are written for x86"),
                })
MACHINES = {machine.name: machine for machine in (AMD64, I386, ARM64)}
