"""Chooses and prepares the kernels, gives each test a clean guest, and prints the totals."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from textwrap import indent

import pytest

from rig import kernels, verdict
from rig.brought import BroughtKernel
from rig.cache import RigError
from rig.guest import Guest
from rig.module import guest_files
from rig.tools import tools_root


def pytest_addoption(parser):
    parser.addoption("--kernels", default="quick", help="quick, ci, all, or names from the list")
    parser.addoption("--kernel", default="", help="the directory of a kernel that is not listed")


@cache
def chosen_kernels(config):
    if directory := config.getoption("kernel"):
        return [BroughtKernel(directory)]
    return kernels.select(config.getoption("kernels"))


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session):
    """Long steps run here, where they can say what they are doing."""
    if hasattr(session.config, "workerinput"):
        return
    try:
        with ThreadPoolExecutor(3) as pool:
            steps = [pool.submit(lambda kernel: (kernel.module, guest_files(kernel)), kernel)
                     for kernel in chosen_kernels(session.config)] + [pool.submit(tools_root)]
            for step in steps:
                step.result()
    except RigError as error:
        raise pytest.UsageError(str(error))


def pytest_report_header(config):
    return [f"{kernel.name}: {kernel.release}" for kernel in chosen_kernels(config)]


def pytest_generate_tests(metafunc):
    if "kernel" in metafunc.fixturenames:
        metafunc.parametrize("kernel", [
            pytest.param(kernel, id=kernel.name, marks=pytest.mark.xdist_group(kernel.name))
            for kernel in chosen_kernels(metafunc.config)], scope="session")


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(config, items):
    def kernel_of(item):
        kernel = getattr(item, "callspec", None) and item.callspec.params.get("kernel")
        return kernel.name if kernel else ""

    def exists(item):
        if "kernel" in item.fixturenames and not chosen_kernels(config):
            return False
        kernel = item.callspec.params["kernel"] if kernel_of(item) else None
        if item.originalname == "test_case":
            return kernel.machine.has_case(item.callspec.params["case"])
        return all(kernel_of(item) in only.args or kernel and kernel.architecture in only.args
                   for only in item.iter_markers("kernels"))

    items[:] = filter(exists, items)
    if config.getoption("kernels") in ("quick", "ci"):
        for item in items:
            if any(kernel_of(item) in slow.args for slow in item.iter_markers("slow_on")):
                item.add_marker(pytest.mark.skip(f"slow on {kernel_of(item)}: KERNELS=all runs it"))
    places = {id(item): place for place, item in enumerate(items)}
    yield
    # pytest has dealt the files' tests out in turns, which parts those that reboot the guest.
    items.sort(key=lambda item: places[id(item)])
    # One boot serves all tests of a kernel. arm64 has the longest test, which must not come last.
    items.sort(key=lambda item: ("arm64" in kernel_of(item), kernel_of(item)), reverse=True)


@pytest.fixture(scope="session")
def booted(kernel):
    with Guest(kernel, guest_files(kernel)) as guest:
        yield guest


@pytest.fixture
def guest(booted):
    """A guest with none of the project's modules loaded."""
    yield booted
    if not booted.is_usual:
        booted.begin_reboot()
        return
    names = " ".join(path.stem for path in booted.files if path.suffix == ".ko")
    booted.run(f"for name in {names}; do test ! -d /sys/module/$name || rmmod $name; done")


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (len(reporter.stats.get(outcome, []))
                                           for outcome in ("passed", "failed", "error", "skipped"))
        if config.getoption("kernel"):
            print(verdict.of(chosen_kernels(config)[0], reporter.stats))
        print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")


def pytest_terminal_summary(terminalreporter):
    for outcome in ("passed", "failed"):
        for report in terminalreporter.stats.get(outcome, []):
            if figures := dict(report.user_properties).get("figures"):
                terminalreporter.write_line(f"{report.head_line}\n{indent(figures, '  ')}")
