"""Whole stacks through HotSpot without PreserveFramePointer, against the JVM's own dumps."""

import pytest

from rig.java import (NAMING, agree, exit_with_map, install_classes, java, java_root, judge,
                      methods)
from rig.module import await_tables, insmod, insmod_unlimited
from rig.profile import RECORD
from rig.runtimes import FAST, SLOW, running, sample, share, show_files
from rig.thread_starts import is_whole, user_stacks

WARM_MILLIONS = 1500
EXCLUDED = " ".join(f"-XX:CompileCommand=exclude,*{method}"
                    for method in ("Signer::sign", "Tree::handle", "Retry::handle"))
MODES = {
    "compiled": "",
    "interpreted": "-Xint -Dwarm=10",
    # Most calls then pass an adapter.
    "mixed": f"-XX:CompileCommand=quiet {EXCLUDED}",
    # Its barriers move sp within a method.
    "zgc": "-XX:+UseZGC -Xmx128m",
    "with-the-flag": "-XX:+PreserveFramePointer",
}
RUNS = {
    (21, "compiled"): ["7.3", "6.12-arm64"],
    (17, "compiled"): ["6.1", "7.3-arm64"],
    (17, "mixed"): ["6.1"],
    (21, "mixed"): ["6.12", "7.3-arm64"],
    (21, "interpreted"): ["6.12"],
    (21, "zgc"): ["6.12"],
    (21, "with-the-flag"): ["6.12"],
}
# Just under the shares of exact stacks that docs/figures.md gives.
LEAST = {"mixed": 0.85}


@pytest.mark.parametrize("release, mode", [
    pytest.param(*run, marks=pytest.mark.kernels(*kernels)) for run, kernels in RUNS.items()])
def test_stacks_equal_the_dumps(guest, kernel, release, mode, record_property):
    guest.reboot(root=java_root(release, kernel.machine), counting=True)
    install_classes(guest)
    command = f"{java(release, kernel.machine)} {NAMING} -XX:-Inline {MODES[mode]}"
    with running(guest, f"{command} -cp /work/classes Service", WARM_MILLIONS) as pid:
        workers = guest.run(f"grep -l worker /proc/{pid}/task/*/comm | cut -d/ -f5 | paste -sd,")
        samples = {"stock": sample(guest, pid, FAST, 400, workers.strip())}
        guest.run(insmod())
        show_files(guest, pid)
        for hertz, count in (SLOW, 200), (FAST, 3000):
            samples[f"{hertz} Hz"] = sample(guest, pid, hertz, count, workers.strip())
        perf_map = exit_with_map(guest, pid)

    judged = {name: judge(guest, stacks, perf_map) for name, stacks in samples.items()}
    record_property("figures", "\n".join(
        f"{name}: {share(counts['exact'], counts.total())} exact; {dict(counts)}"
        for name, (counts, _) in judged.items()))
    stock, _ = judged.pop("stock")
    assert stock["exact"] < 0.5 * stock.total() or mode == "interpreted"
    for counts, examples in judged.values():
        print(examples)
        assert not counts["false"]
        assert counts["gap"] <= 0.005 * counts.total()
        assert counts["exact"] >= LEAST.get(mode, 0.98) * counts.total() > 100


@pytest.mark.kernels("6.12", "7.3-arm64")
@pytest.mark.parametrize("compiler", ["-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"],
                         ids=["c1", "c2"])
def test_a_system_call_under_deoptimised_frames(guest, kernel, compiler):
    """Only inner and outer are compiled, and a call of Step.next is all that they inline."""
    guest.reboot(root=java_root(21, kernel.machine))
    install_classes(guest)
    commands = ("quiet", "compileonly,*::inner", "compileonly,*::outer", "dontinline,*::inner*")
    options = " ".join(f"-XX:CompileCommand={command}" for command in commands)
    with running(guest, f"{java(21, kernel.machine)} {NAMING} -Xbatch {compiler} {options} "
                        "-cp /work/classes Invalidated") as pid:
        # scan_limit may cut the first stacks after the thread has moved to another CPU.
        guest.run(insmod_unlimited())
        for _ in range(2):
            await_tables(guest)
            guest.run(f"""{RECORD} -g -e syscalls:sys_enter_sched_yield -c 50 -p {pid} \\
                -- bash -c 'kill -CONT {pid}; sleep 1; kill -STOP {pid}'""")
        stack = user_stacks(guest)[-1]
        dump = guest.run("cat ready").split()
        frames = methods(exit_with_map(guest, pid).names(stack))
    assert is_whole(stack, guest), frames
    assert frames[-3:-1] == ["Invalidated.inner", "Invalidated.outer"]
    # The JVM's dump was taken before the call of Thread.yield, which calls its native part.
    assert agree(frames[2:], dump), (frames, dump)
