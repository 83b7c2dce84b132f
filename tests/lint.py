"""`make lint`: style for all code; sparse, W=1, indirect calls and stack use for the module."""

import re
import sys
import tempfile
from pathlib import Path

from rig import kernels
from rig.cache import CHECKOUT, RigError, cached, run, say
from rig.call_graph import CallGraph
from rig.checkout import sources

SPARSE = "W=1 C=1 CF=-Wsparse-error"
# The oldest kernel, the newest, which has IBT and does not suit its suite's sparse, and one of each
# other architecture.
COMPILE_FOR = {"5.10": SPARSE, "7.3": "W=1", "6.1-i386": SPARSE, "6.1-arm64": SPARSE}
# What docs/safety.md promises.
MAX_STACK_BYTES = 2560
# These rules ask for what only the kernel's tree has, or forbid what inline assembly needs.
USER_SPACE_EXEMPTIONS = ("PREFER_DEFINED_ATTRIBUTE_MACRO,PREFER_KERNEL_TYPES,NEW_TYPEDEFS,"
                         "PREFER_ALIGNED,PREFER_PRINTF,ARRAY_SIZE,EMBEDDED_FUNCTION_NAME,"
                         "COMPLEX_MACRO,AVOID_EXTERNS,VOLATILE")
# Their macros turn each row of the list of fixups into whole statements.
LIST_USERS = ["include/callchain_fix/fixups.h", "src/module/core/fixups.c"]


def checkpatch():
    def extract(directory):
        run("tar", "-x", "--strip-components=2", "--wildcards", "-f",
            *kernels.listed()["legacy"].root.glob("usr/src/linux-source-*.tar.xz"),
            "*/scripts/checkpatch.pl", "*/scripts/spelling.txt", "*/scripts/const_structs.*",
            "*/scripts/spdxcheck.py", cwd=directory)

    script = cached("checkpatch", [], extract) / "checkpatch.pl"
    kernel = sources("src/module/*.[chS]", "include/*.h", "scripts/*.c", "tests/modules/*.c")
    user = [name for name in sources("*.[chS]") if name not in kernel]
    for names, options in (([name for name in kernel if str(name) not in LIST_USERS], []),
                           (LIST_USERS, ["--ignore=TRAILING_SEMICOLON"]),
                           (user, [f"--ignore={USER_SPACE_EXEMPTIONS}"]),
                           (kernel + user, ["--strict", "--types=LONG_LINE,LONG_LINE_COMMENT"])):
        run("perl", script, "--no-tree", "--terse", "--show-types", *options, "--file", *names,
            cwd=CHECKOUT)


def shellcheck():
    run("shellcheck", *sources("*.sh", "*.bash", ".ci/run", "dkms.conf"), cwd=CHECKOUT)


def flake8():
    run("flake8", "--max-line-length=100", *sources("*.py"), cwd=CHECKOUT)


def mandoc():
    run("mandoc", "-T", "lint", *sources("docs/man/*"), cwd=CHECKOUT)


def indirect_branches(object_file):
    code = run("objdump", "--disassemble", "--reloc", "--no-show-raw-insn", object_file)
    # The kernel's macro for a trace event calls the tracers, which are made for such calls.
    code = re.sub(r"<__traceiter_user_stack>:\n(.+\n)*", "", code)
    return re.findall(r"^.*(?:\b(?:call|jmp)q? +\*|__x86_indirect_).*$", code, re.M)


def stack_bytes(build_directory):
    """The most that the module's own frames take for one sample."""
    graph = CallGraph(build_directory)
    walk = max(map(graph.depth, ("wrap_callchain_kernel", "wrap_callchain_user")))
    if not walk:
        raise RigError("the compiler gave no call graph")
    # The walks run under the wrapper of get_perf_callchain, but not under its search.
    outer = sum(size for name, size in graph.frames.items()
                if re.search(r"get_\w*callchain", name))
    return max(outer + walk,
               *(graph.depth(name) for name in graph.frames if name.startswith("wrap_")))


def module():
    for name, options in COMPILE_FOR.items():
        with tempfile.TemporaryDirectory() as work:
            output = kernels.listed()[name].run_with_headers(
                f'make -C "$KDIR" M="$PWD" {options} KCFLAGS=-fcallgraph-info=su modules', work)
            if re.search(r"\b(warning|error)\b", output, re.I):
                raise RigError(f"{name}:\n{output}")
            if "C=1" in options and "CHECK" not in output:
                raise RigError(f"{name}: sparse did not run:\n{output}")
            has_ibt = kernels.listed()[name].architecture == "amd64"
            if found := has_ibt and indirect_branches(Path(work) / "callchain_fix.ko"):
                raise RigError(f"{name}: with IBT these would crash:\n" + "\n".join(found))
            used = stack_bytes(work)
            say(f"{name}: a sample takes up to {used} bytes of stack")
            parser = CallGraph(work).depth("make_table")
            say(f"{name}: making a table takes up to {parser}")
            if max(used, parser) > MAX_STACK_BYTES:
                raise RigError(f"{name}: that is more than {MAX_STACK_BYTES}")


def main():
    failed = False
    for linter in (shellcheck, flake8, mandoc, checkpatch, module):
        say(f"lint: {linter.__name__}")
        try:
            linter()
        except RigError as error:
            print(error, file=sys.stderr)
            failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
