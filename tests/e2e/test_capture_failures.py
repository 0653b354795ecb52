"""What goes wrong with a JVM before or during a capture: it is reported, and the rest is kept."""

import os
import signal
import time

import pytest

from support import java_tools, native, process
from support.node import ROOT_WITHOUT_PTRACE, container, user

IDLE = "idle:2"


def messages_of(report, collector):
    return " ".join(row["message"] or "" for row in report["outcomes"]
                    if row["collector"] == collector)


def test_a_thread_is_not_taken_for_its_process(jdiag, jvms):
    jvm = jvms.target(IDLE)
    said = jdiag.run("threaddump", max(process.threads(jvm.pid)), status=2).stderr
    assert f"its process is {jvm.pid}" in said


def test_attach_that_is_off_by_a_variable_alone_gets_no_signal(node):
    jvm = node.target(IDLE, options=["-XX:-UsePerfData"], within=[
        *user(1001), "env", "JAVA_TOOL_OPTIONS=-XX:+DisableAttachMechanism"])
    result = node.jdiag("threaddump", jvm.pid, within=ROOT_WITHOUT_PTRACE, status=None)
    assert "DisableAttachMechanism" in result.stderr
    assert jvm.is_alive() and "Full thread dump" not in jvm.output()


@pytest.mark.parametrize("option, said", [
    ("-XX:+DisableAttachMechanism", "switched off by -XX:+DisableAttachMechanism"),
    ("-XX:VMOptionsFile=/tmp/options", "cannot tell whether attach is switched off"),
], ids=["variable", "file"])
def test_a_jvm_whose_flags_cannot_be_read_is_checked_by_its_environment(node, option, said):
    node.write("/tmp/options", "-XX:+DisableAttachMechanism")
    jvm = node.target(IDLE, options=["-XX:-UsePerfData"],
                      within=["env", f"JAVA_TOOL_OPTIONS={option}"])
    unreadable = ["unshare", "--mount", "sh", "-c",
                  f'mount --bind /dev/null /proc/{jvm.pid}/mem && exec "$@"', "sh"]
    assert said in node.jdiag("threaddump", jvm.pid, within=unreadable, status=None).stderr
    assert jvm.is_alive() and "Full thread dump" not in jvm.output()


def test_a_dead_attach_socket_does_not_cost_the_dump(node):
    jvm = node.target(IDLE)
    node.run("python3", "-c", "import socket; socket.socket(socket.AF_UNIX)"
             f".bind('/tmp/.java_pid{jvm.pid}')")
    assert "Target.main" in node.jdiag("threaddump", jvm.pid).stdout
    assert jvm.is_alive() and "Full thread dump" not in jvm.output()


@pytest.mark.jvmti
def test_signals_that_are_all_in_use_are_left_to_their_owner(jdiag, jvms, tmp_path):
    jvm = jvms.target(env={"LD_PRELOAD": str(native.library("signal_hog", tmp_path))})
    report = jdiag.capture(jvm.pid, "-d", "1s", status=3).json
    assert "are all in use" in messages_of(report, "cpu")
    assert "alloc" in report["profiles"] and report["dumps"]


def test_threads_beyond_the_limit_of_timers_are_counted(node):
    jvm = node.target("idle:60,busy", within=["prlimit", "--sigpending=20", *user(61235)])
    report = node.jdiag("attach", jvm.pid, "--cpu", "1s", "--json", status=3).json
    assert "threads got no timer" in messages_of(report, "cpu")
    assert jvm.is_alive()


def test_a_recording_is_discarded_if_its_space_runs_out(node):
    """JFR would abort the JVM if it could not write."""
    small = ("--size", 64 << 20, "--perms", "1777", "--tmpfs", "/dev/shm")
    jvm = node.target(IDLE, within=container(*small))
    recording = node.start_jdiag("attach", jvm.pid, "--jfr", "4s", "--json")
    shm = jvm.proc("root/dev/shm")
    process.wait_until(lambda: list(shm.glob(".jdiag-tmp-*")), "its temporary directory")
    (shm / "filler").write_bytes(bytes(63 << 20))
    report = node.finish(recording, status=3).json
    assert "the space for it ran out" in messages_of(report, "jfr") and report["dumps"]
    assert jvm.is_alive() and jvm.temp_files() == ["filler"]


def test_a_recording_that_dies_with_its_jvm_leaves_the_rest(jdiag, jvms):
    jvm = jvms.target(IDLE)
    recording = jdiag.start("attach", jvm.pid, "--jfr", "1m", "--json")
    process.wait_until(lambda: "jdiag-" in java_tools.jcmd(jvm, "JFR.check"), "the recording")
    time.sleep(0.5)
    jvm.process.kill()
    report = jdiag.finish(recording, status=3).json
    assert "did not write its recording" in messages_of(report, "jfr") and report["dumps"]


@pytest.mark.thorough
def test_a_recording_that_cannot_be_stopped_is_stopped_later(jdiag, jvms):
    jvm = jvms.target(IDLE)
    recording = jdiag.start("attach", jvm.pid, "--jfr", "6s", "--dumps", 1, "--json")
    process.wait_until(lambda: "jdiag-" in java_tools.jcmd(jvm, "JFR.check"), "the recording")
    os.kill(jvm.pid, signal.SIGSTOP)
    try:
        report = jdiag.finish(recording, status=3).json
    finally:
        os.kill(jvm.pid, signal.SIGCONT)
    assert "did not answer a JFR command" in messages_of(report, "jfr")
    process.wait_until(lambda: "running" not in java_tools.jcmd(jvm, "JFR.check"), "its end")


def test_no_recording_is_started_on_a_jvm_that_does_not_answer(jdiag, jvms):
    jvm = jvms.stuck()
    report = jdiag.capture(jvm.pid, "--jfr", "3s", status=3).json
    jvm.process.kill()
    assert "the JVM does not answer" in messages_of(report, "jfr")
    assert report["findings"][0]["kind"] == "safepoint-stall"


@pytest.mark.parametrize("folder, status, cause", [
    ("relative", 2, "as the JVM sees it"), ("/absent", 1, "/absent")])
def test_a_scratch_directory_that_cannot_be_used_is_refused(jdiag, jvms, folder, status, cause):
    assert cause in jdiag.run("heapdump", jvms.target(IDLE).pid, "--reason", "a", "--yes",
                              "--scratch", folder, status=status).stderr
    assert not list(jdiag.folder.iterdir())


def test_a_checkpoint_that_fails_does_not_cost_the_capture(jdiag, jvms):
    (jdiag.folder / "kept").mkdir()
    running = jdiag.begin(jvms.target(IDLE).pid, "--cpu", "3s", "--checkpoints", "kept",
                          "--checkpoint-every", "1s")
    (jdiag.folder / "kept").rename(jdiag.folder / "moved")
    capture = running.finish()
    assert "no checkpoint" in capture.result.stderr and capture.json["capture"]["complete"]
