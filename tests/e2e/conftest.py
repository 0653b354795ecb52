"""Fixtures of the end-to-end tests.

A test that takes `jdk` runs on these JDKs. A hash of its name chooses, so every run is alike:

                            Usually                          With JDIAG_TEST_THOROUGH
    no mark                 the oldest or the newest         both
    the mark `every_jdk`    both, and one in between         all

With JDIAG_TEST_EVERY_JDK, it runs on all. The mark `min_jdk(N)` leaves out those before release N.
A test without `jdk` gets the oldest from release 17 on.

jdiag gets no perf events, as in a pod, unless the test or its file has the mark `perf_events`.

The `shared_` fixtures last for a file, so that its tests can share one capture.
"""

import os
import shutil
import signal
import subprocess
import textwrap
import zlib
from pathlib import Path

import pytest

import expected_skips
import schedule
from support import ROOT, jdks, perf_events
from support.browser import Browser, skip_reason as browser_skip_reason
from support.jvms import Jvms
from support.node import Node, skip_reason as node_skip_reason
from support.program import BINARY, Jdiag
from support.terminal import Terminal

DEBIAN_GOPATH = "/usr/share/gocode"
IS_THOROUGH = bool(os.environ.get("JDIAG_TEST_THOROUGH"))


def pytest_configure(config):
    config.pluginmanager.register(expected_skips)
    config.addinivalue_line("markers", "alone: its measurements need the cores to themselves")
    config.addinivalue_line("markers", "every_jdk: what it tests differs from release to release")
    config.addinivalue_line("markers", "jvmti: it needs JVMTI's events, which crash some JDKs")
    config.addinivalue_line("markers", "min_jdk(release): run only on JDKs from this release on")
    config.addinivalue_line("markers", "perf_events: jdiag may use them, and the test needs them")
    config.addinivalue_line("markers", "thorough: too slow for every run")

    # Under nohup or in the background these are ignored. Children inherit that, but not a handler.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(items):
    if os.environ.get("JDIAG_TEST_GROUP"):
        items[:] = schedule.arrange(items, os.environ["JDIAG_TEST_GROUP"])
    for item in items:
        if item.get_closest_marker("thorough") and not IS_THOROUGH:
            item.add_marker(pytest.mark.skip(reason="it is slow: set JDIAG_TEST_THOROUGH"))
        if item.get_closest_marker("perf_events") and perf_events.skip_reason():
            item.add_marker(pytest.mark.skip(reason=perf_events.skip_reason()))
        jdk = getattr(item, "callspec", None) and item.callspec.params.get("jdk")
        jdk = jdk or jdks.default_jdk()
        if item.get_closest_marker("jvmti") and jdk and jdk.is_unsafe_for_jvmti:
            item.add_marker(pytest.mark.skip(reason=f"JVMTI's events can crash {jdk}"))


def pytest_report_header():
    return [f"jdiag: {BINARY}", f"JDKs: {', '.join(jdk.version for jdk in jdks.all_jdks())}"]


def pytest_terminal_summary(terminalreporter):
    reports = [report for outcome in ("", "passed", "failed", "error")
               for report in terminalreporter.stats.get(outcome, ())
               if isinstance(report, pytest.TestReport)]
    if reports and os.environ.get("JDIAG_TEST_GROUP"):
        terminalreporter.line(textwrap.fill(f"Seconds: {schedule.longest_files(reports)}", 100))


def pytest_generate_tests(metafunc):
    if "jdk" not in metafunc.fixturenames:
        return
    marker = metafunc.definition.get_closest_marker("min_jdk")
    release = marker.args[0] if marker else 8
    absent = pytest.param(None, marks=pytest.mark.skip(reason=f"no JDK {release} or later"))
    chosen = [jdk for jdk in jdks.all_jdks() if jdk.major >= release]
    differs = metafunc.definition.get_closest_marker("every_jdk")
    if chosen and not (differs and IS_THOROUGH or os.environ.get("JDIAG_TEST_EVERY_JDK")):
        latest = list({jdk.major: jdk for jdk in chosen}.values())
        kept = [latest[0], latest[-1]]
        between = [jdk for jdk in chosen if jdk not in kept]
        choice = zlib.crc32(metafunc.function.__name__.encode())
        if differs and between:
            kept.append(between[choice % len(between)])
        elif not differs and not IS_THOROUGH:
            kept = [kept[choice % 2]]
        chosen = [jdk for jdk in chosen if jdk in kept]
    metafunc.parametrize("jdk", chosen or [absent], ids=str)


@pytest.fixture(scope="session")
def default_jdk():
    return jdks.default_jdk() or pytest.skip("no JDK 17 or later")


def _before_jdiag(request):
    return None if request.node.get_closest_marker("perf_events") else perf_events.denier()


def _jdiag(request, tmp_path_factory):
    assert BINARY.exists(), f"{BINARY} is missing: build it, or set JDIAG"
    program = Jdiag(tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("work"))
    program.before_exec = _before_jdiag(request)
    yield program
    program.stop_all()


def _jvms(tmp_path_factory, default_jdk):
    started = Jvms(tmp_path_factory, default_jdk)
    yield started
    started.stop_all()


@pytest.fixture
def jdiag(request, tmp_path_factory):
    yield from _jdiag(request, tmp_path_factory)


@pytest.fixture(scope="module")
def shared_jdiag(request, tmp_path_factory):
    yield from _jdiag(request, tmp_path_factory)


@pytest.fixture
def jvms(tmp_path_factory, default_jdk):
    yield from _jvms(tmp_path_factory, default_jdk)


@pytest.fixture(scope="module")
def shared_jvms(tmp_path_factory, default_jdk):
    yield from _jvms(tmp_path_factory, default_jdk)


@pytest.fixture
def terminal():
    try:
        opened = Terminal()
    except OSError:
        pytest.skip("there is no pseudo-terminal: mount /dev/pts")
    yield opened
    opened.close()


@pytest.fixture(scope="module")
def shared_browser():
    if browser_skip_reason():
        pytest.skip(browser_skip_reason())
    started = Browser()
    yield started
    started.close()


@pytest.fixture
def browser(shared_browser):
    """Fails the test if its page wrote to the console or made a request."""
    yield shared_browser
    assert shared_browser.console_and_requests() == []


@pytest.fixture(scope="session")
def corpus():
    """The directory of files that other people's tools made, which is not part of the project."""
    named = os.environ.get("JDIAG_CORPUS")
    directory = Path(named or ROOT.parent / "shared" / "corpus")
    if not directory.is_dir():
        assert not named, f"JDIAG_CORPUS names {named}, which is not a directory"
        pytest.skip("there is no corpus: set JDIAG_CORPUS")
    return directory.resolve()


@pytest.fixture
def node(request, tmp_path, default_jdk):
    """Namespaces of the test's own, with its `jdk` if it takes one. Needs root."""
    if node_skip_reason():
        pytest.skip(node_skip_reason())
    takes_jdk = "jdk" in request.fixturenames
    made = Node(tmp_path, request.getfixturevalue("jdk") if takes_jdk else default_jdk)
    made.before_jdiag = _before_jdiag(request)
    yield made
    made.close()


@pytest.fixture(scope="session")
def pprof():
    """Google's pprof: from the path, or else built from Debian's copy of its source."""
    built = jdks.CACHE / "pprof"
    if shutil.which("pprof") or built.exists():
        return shutil.which("pprof") or built
    if not os.path.isdir(f"{DEBIAN_GOPATH}/src/github.com/google/pprof"):
        pytest.skip("there is no pprof: install golang-github-google-pprof-dev")
    jdks.CACHE.mkdir(parents=True, exist_ok=True)
    partial = built.with_suffix(f".{os.getpid()}")  # another worker may be building it too
    subprocess.run(["go", "build", "-o", partial, "github.com/google/pprof"], check=True,
                   timeout=600,
                   env={**os.environ, "GO111MODULE": "off", "GOPATH": DEBIAN_GOPATH, "GOFLAGS": "",
                        "GOCACHE": str(jdks.CACHE / "go")})
    return partial.rename(built)
