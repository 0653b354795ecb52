"""A capture ends whatever becomes of the CLI, and leaves the JVM as it found it."""

import re
import signal
import socket
import time
from pathlib import Path

import pytest
from pytest import approx

from support import process


def files_of_ours(jvm):
    """The files in /tmp that this agent was loaded from, and those that agents have called."""
    text = Path("/proc/net/unix").read_text() + Path(f"/proc/{jvm.pid}/maps").read_text()
    return set(re.findall(r"/tmp/\.\w*jdiag-\S*", text)) | {f"/tmp/.attach_pid{jvm.pid}"}


def assert_samples(capture):
    assert capture.json["capture"]["level"] == "agent"
    assert capture.folded("cpu").under("Known.descendAndBurn") > 0


def test_killing_the_cli_stops_the_agent_within_a_second(jdiag, jvms, jdk):
    """An agent that waits to be told to stop would sample for ever."""
    jvm = jvms.known("deep", 1, jdk=jdk)
    running = jdiag.begin(jvm.pid, "-d", "10m")
    assert process.agent_threads(jvm.pid)
    made = files_of_ours(jvm)
    running.process.kill()
    process.wait_until_detached(jvm.pid, seconds=1)
    process.wait_until(lambda: not any(Path(path).exists() for path in made), f"{made} to go", 5)
    assert not list(jdiag.folder.iterdir())
    assert_samples(jdiag.capture(jvm.pid, "-d", "300ms"))


def test_a_stopped_cli_does_not_keep_sampling_going(jdiag, jvms):
    jvm = jvms.known("deep", 1)
    running = jdiag.begin(jvm.pid, "-d", "1s", "--dumps", 0)
    running.process.send_signal(signal.SIGSTOP)
    process.wait_until(lambda: not process.timers(jvm.pid), "the timers to go", seconds=2)
    process.wait_until_detached(jvm.pid, seconds=10)
    assert_samples(jdiag.capture(jvm.pid, "-d", "300ms"))
    running.process.send_signal(signal.SIGCONT)
    capture = running.finish(status=None)
    assert capture.result.status in (0, 3), capture.result.stderr
    assert_samples(capture)


def test_what_was_sampled_outlives_the_jvm(jdiag, jvms):
    jvm = jvms.known("deep", 1)
    running = jdiag.begin(jvm.pid, "-d", "10m")
    time.sleep(1)
    jvm.process.terminate()
    assert_samples(running.finish(status=3))


def test_an_unwritable_output_is_found_before_anything_is_loaded(jdiag, jvms):
    jvm = jvms.known("deep", 1)
    result = jdiag.run("attach", jvm.pid, "-o", "missing/capture.age", status=1)
    assert "missing" in result.stderr
    assert process.agent_copies(jvm.pid) == 0


@pytest.mark.parametrize("loaded", [False, True], ids=["first-load", "already-loaded"])
def test_a_load_request_that_is_answered_late_starts_nothing(jdiag, jvms, loaded):
    jvm = jvms.known("deep", 1, options=["-XX:+StartAttachListener"])
    if loaded:
        jdiag.capture(jvm.pid, "-d", "300ms")

    # The JVM serves one client at a time, so one that says nothing holds up the others.
    with socket.socket(socket.AF_UNIX) as silent:
        silent.connect(f"/tmp/.java_pid{jvm.pid}")
        capture = jdiag.capture(jvm.pid, "-d", "500ms", "--dumps", 0, status=3)
        assert capture.json["capture"]["level"] != "agent"
    jdiag.run("threaddump", jvm.pid)
    for _ in range(50):
        assert not process.agent_threads(jvm.pid) and not process.timers(jvm.pid)
        time.sleep(0.01)
    assert process.agent_copies(jvm.pid) == loaded
    assert_samples(jdiag.capture(jvm.pid, "-d", "300ms"))


def test_a_second_capture_is_refused_and_does_not_disturb_the_first(jdiag, jvms):
    jvm = jvms.known("deep", 1)
    first = jdiag.begin(jvm.pid, "-d", "4s", "--no-redact")
    second = jdiag.capture(jvm.pid, "-d", "1s", status=1)
    remaining = re.search(r"another capture .* (\d+) s remaining", second.result.stderr)
    assert 1 <= int(remaining[1]) <= 7
    assert not second.path.exists()
    capture = first.finish()
    assert capture.by_thread("wall").under("[deep]") == approx(4e9, rel=0.02)
    assert capture.folded("cpu", "--from", "3s").under("Known.descendAndBurn") > 0


@pytest.mark.thorough
def test_two_hundred_captures_level_off(jdiag, jvms):
    """Tables of dead threads and generated classes must not grow from capture to capture."""
    # The heap is resident from the start and the compilers are quiet, so that growth is ours.
    jvm = jvms.target("class-churn,thread-churn", seconds=1200, options=[
        "-Xms64m", "-Xmx64m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"],
        env={"MALLOC_ARENA_MAX": "2"})
    rounds = []
    for _ in range(200):
        capture = jdiag.capture(jvm.pid, "-d", "100ms", "--dumps", 0, status=None)
        assert capture.json["capture"]["level"] == "agent", capture.json["outcomes"]
        capture.path.unlink()
        process.wait_until_detached(jvm.pid)
        rounds.append({"KiB": process.status_number(jvm.pid, "VmRSS"),
                       "mappings": len(Path(f"/proc/{jvm.pid}/maps").read_text().splitlines()),
                       "descriptors": process.descriptors(jvm.pid),
                       "threads": len(process.threads(jvm.pid))})

    def growth(name):
        """Of the troughs, since the JVM's own use rises and falls with its collections."""
        return (min(sizes[name] for sizes in rounds[160:])
                - min(sizes[name] for sizes in rounds[100:140]))

    print({name: (rounds[0][name], rounds[-1][name], growth(name)) for name in rounds[0]})
    assert growth("KiB") < 0.03 * rounds[100]["KiB"]
    assert growth("mappings") < 50
    assert growth("descriptors") < 2
    assert growth("threads") < 10
    assert process.agent_copies(jvm.pid) == 1

    time.sleep(3)
    assert process.status_number(jvm.pid, "VmRSS") < 1.05 * max(sizes["KiB"] for sizes in rounds)
