"""Each wait site has the number and the lengths of waits that the program measures of itself."""

import html
import os
import re
import subprocess
import time
from collections import namedtuple
from pathlib import Path

import pytest
from pytest import approx

Truth = namedtuple("Truth", "count mean_ns longest_ns")
SAMPLERS = pytest.mark.parametrize("flags", [[], ["--no-agent"]], ids=["agent", "outside"])

# Otherwise jdiag competes for a core with each of the threads, and can take minutes.
LOW_PRIORITY = ["nice", "-n", "19"]


def start(jvms, *arguments, **more):
    return jvms.start("sampling/ManyShortWaits.java", *arguments,
                      options=["-XX:TieredStopAtLevel=1"], **more)


def measure(jdiag, jvm, *flags, **more):
    """A capture, and what the program measured meanwhile, by method. Ends the JVM."""
    jvm.send("reset")
    jvm.wait_for("^DONE reset")
    capture = jdiag.capture(jvm.pid, "--no-redact", *flags, **more)
    jvm.send("print")
    jvm.wait_for("^DONE print")
    jvm.process.kill()
    rows = re.findall(r"^WAITS (\w+) (\d+) (\d+) (\d+)$", jvm.output(), re.M)
    return capture, {name: Truth(int(count), int(total) / int(count), int(longest))
                     for name, count, total, longest in rows}


def site(report, method):
    return next(row for row in report["waits"] if row["method"] == f"ManyShortWaits.{method}")


def faults(report):
    return [finding["kind"] for finding in report["findings"] if finding["severity"] != "note"]


@pytest.fixture
def take_cores():
    """A function that starts two busy processes for each core."""
    started = []

    def take():
        cores = len(os.sched_getaffinity(0))
        started.extend(subprocess.Popen(["sh", "-c", "while :; do :; done"])
                       for _ in range(2 * cores))
    yield take
    for busy in started:
        busy.kill()
        busy.wait()


def check_healthy(capture, truth):
    waits = site(capture.json, "callBackend")
    assert not waits["mean_is_upper_bound"]
    assert waits["mean_ns"] == approx(truth["callBackend"].mean_ns, rel=0.2)
    assert waits["longest_ns"] <= 1.2 * truth["callBackend"].longest_ns
    assert faults(capture.json) == []
    assert "condition" not in capture.json["target"]


@pytest.mark.alone
@SAMPLERS
@pytest.mark.parametrize("is_loaded", [False, True], ids=["quiet", "loaded"])
def test_short_waits_are_not_taken_for_long_ones(jdiag, jvms, take_cores, flags, is_loaded):
    jvm = start(jvms, "short", 50)
    if is_loaded:
        take_cores()
    check_healthy(*measure(jdiag, jvm, "--wall", "2s", *flags))


@pytest.mark.alone
@pytest.mark.parametrize("threads, is_loaded", [
    (1000, False), (1000, True), pytest.param(2000, False, marks=pytest.mark.thorough),
    pytest.param(2000, True, marks=pytest.mark.thorough)])
def test_short_waits_of_many_threads(jdiag, jvms, take_cores, threads, is_loaded):
    """The JVM may be too short of CPU time to start the agent, which gives status 3."""
    jvm = start(jvms, "short", threads, launcher=LOW_PRIORITY)
    if is_loaded:
        take_cores()
    capture, truth = measure(jdiag, jvm, "-d", "4s", status=None)
    assert capture.result.status in (0, 3)
    check_healthy(capture, truth)


@SAMPLERS
def test_waits_shorter_than_the_interval_are_counted(jdiag, jvms, jdk, flags):
    """Samples that are a second apart see neither how slow the waits are, nor how many."""
    capture, truth = measure(jdiag, start(jvms, "slow", 20, jdk=jdk), "--wall", "4s",
                             "--wall-interval", "1s", "--dumps", 0, *flags)
    waits = site(capture.json, "callBackend")
    assert waits["mean_ns"] == approx(truth["callBackend"].mean_ns, rel=0.2)
    assert waits["count"] == approx(20 * 4e9 / truth["callBackend"].mean_ns, rel=0.2)
    assert faults(capture.json) == ["slow-wait"]


@pytest.mark.alone
@SAMPLERS
def test_waits_of_threads_that_wake_together_are_counted(jdiag, jvms, flags):
    """All probes of a round then give the same answer."""
    check_healthy(*measure(jdiag, start(jvms, "instep", 40, 5), "--wall", "3s", "--wall-interval",
                           "250ms", "--dumps", 0, *flags))


@pytest.mark.alone
def test_each_site_of_a_thread_has_its_own_mean(jdiag, jvms):
    capture, truth = measure(jdiag, start(jvms, "sites", 60, 5), "--wall", "8s", "--dumps", 0)
    for method in ("query", "lookUp", "publish"):
        waits = site(capture.json, method)
        assert not waits["mean_is_upper_bound"], method
        assert waits["mean_ns"] == approx(truth[method].mean_ns, rel=0.35), method
    assert site(capture.json, "flush")["mean_ns"] < 8e6
    assert site(capture.json, "publish")["longest_ns"] == approx(truth["publish"].longest_ns,
                                                                 rel=0.4)
    assert faults(capture.json) == []


@pytest.mark.alone
@SAMPLERS
def test_quick_waits_do_not_hide_a_slow_one(jdiag, jvms, flags):
    """If jdiag stalls for longer than a slow wait, it gives only a bound. So this runs alone."""
    capture, truth = measure(jdiag, start(jvms, "hidden", 8), "--wall", "3s", *flags)
    waits = site(capture.json, "callBackend")
    assert waits["mean_ns"] == approx(truth["callBackend"].mean_ns, rel=0.2)
    assert faults(capture.json) == ["slow-wait"]


@pytest.mark.alone
def test_time_without_a_core_is_shown_and_is_no_slow_call(jdiag, jvms):
    """The JVM has the lowest priority, on one core that other processes use."""
    jvm = jvms.start("sampling/ManyShortWaits.java", "short", 100, 5)
    pin = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    for tid in os.listdir(f"/proc/{jvm.pid}/task"):
        os.sched_setaffinity(int(tid), {int(pin[-1])})
        os.sched_setscheduler(int(tid), os.SCHED_IDLE, os.sched_param(0))
    busy = [subprocess.Popen([*pin, "sh", "-c", "while :; do :; done"]) for _ in range(2)]
    try:
        report = jdiag.capture(jvm.pid, "--wall", "3s", "--no-redact", "--no-agent", "--dumps",
                               0).json
    finally:
        for each in busy:
            each.kill()
            each.wait()
    waits = site(report, "callBackend")
    assert waits["mean_ready_ns"] > 5e6
    assert waits["mean_ns"] - waits["mean_ready_ns"] == approx(50e6, abs=0.25 * waits["mean_ns"])
    assert report["verdict"]["threads_without_core"] > 5
    assert faults(report) == []


@SAMPLERS
def test_a_wait_from_before_the_capture_has_its_age(jdiag, jvms, flags):
    if not Path("/proc/self/sched").exists():
        pytest.skip("the kernel does not say when a thread last ran")
    launched = time.monotonic()
    jvm = start(jvms, "stuck", 3)
    ready = time.monotonic()
    time.sleep(1.5)
    asked = time.monotonic()
    capture = jdiag.capture(jvm.pid, "--wall", "1s", "--no-redact", *flags)
    waits = site(capture.json, "callBackend")
    assert 0.8 * (asked - ready) < waits["before_ns"] / 1e9 < time.monotonic() - launched - 1
    assert waits["count"] == 3 and waits["longest_ns"] == approx(1e9, rel=0.05)
    assert re.search(r"one had already waited for \d+s", " ".join(capture.report().stdout.split()))
    later = site(capture.report("--json", "--from", "500ms").json, "callBackend")
    assert later["before_ns"] == approx(waits["before_ns"] + 5e8, abs=2e6)


def test_the_figures_are_in_every_report(jdiag, jvms):
    jvm = start(jvms, "short", 20, 5)
    other = jdiag.capture(jvm.pid, "--no-redact", "--wall", "1s")
    capture, _ = measure(jdiag, jvm, "--wall", "2s")
    waits = site(capture.json, "callBackend")
    assert site(capture.report("--json").json, "callBackend") == waits

    text = capture.report("--details").stdout
    assert re.search(rf"^ +{waits['count']:,} +[\d.]+ ms .* ManyShortWaits.callBackend:\d+ \(sleep",
                     text, re.M), text
    page = html.unescape(capture.report("--format", "html").stdout)
    assert re.search(rf"callBackend:\d+ \(sleep\)</td>\s*<td>[\d.]+<td>{waits['count']:,}<", page)

    half = site(capture.report("--json", "--from", "1s").json, "callBackend")
    assert half["count"] == approx(waits["count"] / 2, rel=0.2)
    assert half["mean_ns"] == approx(waits["mean_ns"], rel=0.2)
    both = site(jdiag.run("report", capture.path, other.path, "--json").json, "callBackend")
    assert both["count"] == waits["count"] + site(other.json, "callBackend")["count"]
