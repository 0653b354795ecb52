"""`attach --jfr`: what it records, and that the JVM and its other recordings come to no harm."""

import contextlib
import gzip
import os
import re
import signal
import stat
import time
from pathlib import Path

import pytest

from support import canaries, faults, java_tools, process
from support.node import container, user
from support.program import Capture

SAMPLE = "jdk.ExecutionSample"


def recording_of(capture):
    path = capture.extract() / "recording.jfr"
    path.write_bytes(gzip.decompress((capture.extract() / "recording.jfr.gz").read_bytes()))
    return path


def tmpdir_of(recording):
    """The private folder that a running jdiag has made."""
    def held():
        for link in Path(f"/proc/{recording.pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                if link.readlink().name.startswith(".jdiag-tmp-"):
                    yield link.readlink()
    tmpdirs = set()
    process.wait_until(lambda: tmpdirs.update(held()) or tmpdirs, "its temporary directory")
    [tmpdir] = tmpdirs
    return tmpdir


def begin_recording(jdiag, jvm, *options):
    """Returns the jdiag that records, and its temporary directory."""
    recording = jdiag.start("attach", jvm.pid, *options, "--json", "-o", "out.tar.age")
    tmpdir = tmpdir_of(recording)
    process.wait_until(lambda: "jdiag-" in java_tools.jcmd(jvm, "JFR.check"), "the recording")
    return recording, tmpdir


@pytest.mark.every_jdk
def test_a_recording_needs_no_agent_and_leaves_nothing(jdiag, jvms, jdk):
    jvm = jvms.start("redaction/Orders.java", jdk=jdk, env={"HERB": "hellebore"})
    recording = jdiag.start("attach", jvm.pid, "--jfr", "2s", "--json", "-o", "out.tar.age")
    tmpdir = tmpdir_of(recording)
    capture = Capture(jdiag, jdiag.folder / "out.tar.age", jdiag.finish(recording))
    assert capture.json["capture"]["level"] == "attach"
    assert not process.agent_copies(jvm.pid)
    assert capture.folded("cpu").share("Orders.work") > 0.7
    assert capture.folded("alloc").share("Orders.work") > 0.7

    path = recording_of(capture)
    found, text = java_tools.events(path), java_tools.printed(path, jdk)
    assert java_tools.plain_counts(found[SAMPLE]) == java_tools.plain_counts(
        capture.folded("cpu", "--value", "samples").stacks)
    assert not java_tools.secrets_in(path.read_bytes() + text.encode(),
                                     [*java_tools.ORDERS_IN_EVENTS, "hellebore"])
    dump = (capture.extract() / "threads" / "001.txt").read_text()
    assert re.search(r'"anon_\w+-export-1"', dump)[0] in text

    assert not tmpdir.exists()
    assert "jdiag" not in java_tools.jcmd(jvm, "JFR.check")
    assert "jdiag" not in java_tools.jcmd(jvm, "JFR.configure")
    assert not list(jvm.folder.glob("*.jfr"))
    assert set(jvm.output().split()) == {"READY", "BEAT"}


@pytest.mark.thorough
def test_it_goes_with_other_signals(jdiag, jvms):
    service = jvms.quote_service("lock-convoy")
    capture = jdiag.capture(service.pid, "--jfr", "--wall", "--cpu", "-d", "2s")
    engines = {name: profile["engine"] for name, profile in capture.json["profiles"].items()}
    assert "jfr" not in engines["cpu"] + engines["wall"]
    assert engines["alloc"] == engines["lock"] == "jfr"
    path = recording_of(capture)
    assert java_tools.events(path)["jdk.JavaMonitorEnter"]
    assert not java_tools.secrets_in(path.read_bytes() + java_tools.printed(path).encode(),
                                     canaries())


@pytest.mark.parametrize("fault", [
    fault for fault in faults.QUOTE if not fault.options and fault.scenario in (
        "healthy", "pool-exhaustion", "lock-convoy", "deadlock", "slow-downstream")], ids=str)
@pytest.mark.thorough
def test_it_alone_names_the_cause(jdiag, jvms, fault):
    capture = jdiag.capture(fault.start(jvms, None).pid, "--jfr", "5s")
    assert fault.mistake(capture.json) is None
    assert fault.mistake(capture.report("--json").json) is None


@pytest.mark.jvmti
def test_it_samples_allocation_where_the_agent_cannot(jdiag, jvms, jdk):
    jvm = jvms.start("redaction/Orders.java", jdk=jdk)
    unasked = jdiag.capture(jvm.pid, "--alloc", "300ms", status=3 if jdk.major == 8 else 0)
    assert jdk.major > 8 or "--jfr" in unasked.outcome("alloc")["next"]
    assert not any("JFR" in name for name in process.threads(jvm.pid).values())

    capture = jdiag.capture(jvm.pid, "--alloc", "--cpu", "--jfr", "-d", "2s")
    assert capture.json["profiles"]["alloc"]["engine"] == ("jfr" if jdk.major == 8 else "jvmti")
    assert capture.folded("alloc").share("Orders.work") > 0.7


def test_it_stands_in_where_agents_and_memory_are_out_of_reach(node):
    jvm = node.java("redaction/Orders.java", within=user(1000),
                    options=["-XX:-EnableDynamicAgentLoading"])
    report = node.jdiag("attach", jvm.pid, "--cpu", "--alloc", "--jfr", "-d", "2s", "--json",
                        within=user(1000)).json
    assert report["profiles"]["alloc"]["engine"] == "jfr"
    assert report["profiles"]["cpu"]["samples"] > 10
    assert not jvm.temp_files()


def test_it_reaches_into_a_container(node):
    jvm = node.java("redaction/Orders.java", within=[*container("--unshare-pid"), *user(1000)])
    report = node.jdiag("attach", jvm.pid, "--jfr", "1s", "--json").json
    assert report["profiles"]["cpu"]["samples"] > 5
    assert not [name for name in jvm.temp_files() if "jdiag" in name]


def test_it_is_skipped_on_a_small_tmp(node, jdk):
    small = ("--size", 2 << 20, "--perms", "1777", "--tmpfs", "/tmp")
    jvm = node.target(within=container(tmp=small))
    report = node.jdiag("attach", jvm.pid, "--jfr", "1s", "--json", status=3).json
    [outcome] = (row for row in report["outcomes"] if row["collector"] == "jfr")
    assert re.search(r"temporary directory has [012] MiB of free space", outcome["message"])
    assert report["dumps"]
    assert "JFR" not in "".join(path.read_text() for path in jvm.proc("task").glob("*/comm"))
    assert jvm.is_alive()
    assert not jvm.temp_files()


def test_it_is_skipped_near_the_memory_limit(node):
    script = node.fake_cgroup(2, {"memory.max": f"{500 << 20}\n",
                                  "memory.current": f"{420 << 20}\n",
                                  "memory.stat": "inactive_file 0\n"})
    jvm = node.target()
    node.run("sh", "-c", script, "-", jvm.pid)
    assert "80 MiB below its memory limit" in node.jdiag("attach", jvm.pid, "--jfr", "1s",
                                                         status=3).stdout


def test_a_jvm_without_it_says_so(jdiag, jvms):
    jvm = jvms.target(options=["-XX:-FlightRecorder"])
    capture = jdiag.capture(jvm.pid, "--jfr", "1s", status=3)
    assert "no Flight Recorder" in capture.outcome("jfr")["message"]


def test_a_recording_on_disk_goes_on_undisturbed(jdiag, jvms, jdk):
    jvm = jvms.start("redaction/Orders.java", jdk=jdk, env={"HERB": "hellebore"},
                     options=["-Djava.io.tmpdir=."])
    java_tools.jcmd(jvm, "JFR.start", "name=theirs", "settings=profile")
    configuration = java_tools.jcmd(jvm, "JFR.configure")
    beats = jvm.output().count("BEAT")
    path = recording_of(jdiag.capture(jvm.pid, "--jfr", "1s"))
    assert not java_tools.secrets_in(path.read_bytes(), [*java_tools.ORDERS_IN_EVENTS, "hellebore"])
    assert java_tools.events(path)[SAMPLE]
    beats = jvm.output().count("BEAT") - beats

    assert java_tools.jcmd(jvm, "JFR.configure") == configuration
    java_tools.jcmd(jvm, "JFR.stop", "name=theirs", f"filename={jvm.folder}/theirs.jfr")
    assert sum(java_tools.events(jvm.folder / "theirs.jfr")["shop.Checkout"].values()) >= 5 * beats


def test_it_gives_way_to_a_recording_in_memory(jdiag, jvms):
    jvm = jvms.target()
    java_tools.jcmd(jvm, "JFR.start", "name=theirs", "disk=false")
    capture = jdiag.capture(jvm.pid, "--jfr", "1s", status=3)
    assert "another recording" in capture.outcome("jfr")["message"]
    assert "running" in java_tools.jcmd(jvm, "JFR.check")


def test_ctrl_c_keeps_what_was_recorded(jdiag, jvms):
    jvm = jvms.start("redaction/Orders.java")
    recording, tmpdir = begin_recording(jdiag, jvm, "--jfr", "2m")
    assert stat.S_IMODE(tmpdir.stat().st_mode) == 0o700
    assert (tmpdir / "recording.jfr").stat().st_size == 0
    assert re.search(r"duration=\w+ maxsize=\d", java_tools.jcmd(jvm, "JFR.check"))
    recording.send_signal(signal.SIGINT)
    assert jdiag.finish(recording, status=3).json["profiles"]["cpu"]["samples"] > 0
    assert not tmpdir.exists()


def test_a_jvm_that_exits_meanwhile_still_gives_it(jdiag, jvms):
    jvm = jvms.start("redaction/Orders.java")
    recording, tmpdir = begin_recording(jdiag, jvm, "--jfr", "2m")
    time.sleep(0.5)
    jvm.stop()
    assert jdiag.finish(recording, status=3).json["profiles"]["cpu"]["samples"] > 0
    assert not tmpdir.exists()


def test_a_killed_jdiag_leaves_nothing_running(jdiag, jvms, jdk):
    jvm = jvms.target(jdk=jdk)
    recording, tmpdir = begin_recording(jdiag, jvm, "--jfr", "2m")
    recording.kill()
    process.wait_until(lambda: not tmpdir.exists(), "the directory to be removed")
    assert "jdiag" not in java_tools.jcmd(jvm, "JFR.check")
    assert jvm.is_alive()


@pytest.mark.alone  # any other jdiag would remove the directory
@pytest.mark.thorough
def test_it_ends_by_itself_and_the_next_run_clears_up_after_a_killed_helper(jdiag, jvms):
    jvm = jvms.target()
    recording, tmpdir = begin_recording(jdiag, jvm, "--jfr", "4s")
    recording.send_signal(signal.SIGSTOP)
    for helper in process.thread_file(recording.pid, recording.pid, "children").split():
        os.kill(int(helper), signal.SIGKILL)
    recording.kill()
    recording.wait()
    assert tmpdir.exists()
    process.wait_until(
        lambda: jdiag.run("heapdump", jvm.pid, "--histogram", "--all") and not tmpdir.exists(),
        "the stale directory to be removed")
    process.wait_until(lambda: "running" not in java_tools.jcmd(jvm, "JFR.check"), "its duration")
    assert jvm.is_alive()
    assert not list(jvm.folder.glob("*.jfr"))
