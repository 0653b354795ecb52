"""The agent that a JVM loads at start-up with -agentpath."""

import contextlib
import re
import time

import pytest

from support import native, process
from support.node import container, user

OPTIONS = ["-agentpath:/app/libjdiag.so", "-XX:+DisableAttachMechanism"]


def start(node, within=(), options=()):
    node.run("cp", "/tool/libjdiag.so", "/app")
    return node.java("targets/Deadlocks.java", within=within, options=[*OPTIONS, *options])


def agent_threads(jvm):
    """The /proc directory of each of the agent's threads, by the thread's name."""
    found = {}
    for task in jvm.proc("task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has just exited
            found[(task / "comm").read_text().strip()] = task
    return {name: task for name, task in found.items() if name.startswith("jdiag")}


def check_deadlocks(dump):
    assert "Found 2 deadlocks" in dump
    for waiter, lock, holder in (
            ("monitor-1", r"Deadlocks\$Ledger", "monitor-2"),
            ("monitor-2", r"Deadlocks\$Ledger", "monitor-1"),
            ("lock-1", "ReentrantLock", "lock-2"), ("lock-2", "ReentrantLock", "lock-1")):
        assert re.search(f'"{waiter}":\n.*{lock}.*\n +which is held by "{holder}"', dump), dump


@pytest.mark.every_jdk
@pytest.mark.jvmti
def test_every_profile_and_a_thread_dump_work_without_attach(node, jdk):
    options = ["-XX:-EnableDynamicAgentLoading"] if jdk.major >= 11 else []
    jvm = start(node, options=options)
    report = node.jdiag("attach", jvm.pid, "-d", "1s", "--json").json
    assert report["capture"]["level"] == "agent"
    expected = {"cpu", "wall", "lock"} | ({"alloc"} if jdk.major >= 11 else set())
    assert {name for name, profile in report["profiles"].items() if profile["samples"]} == expected
    assert [dump["deadlocks"] for dump in report["dumps"]] == [2, 2, 2]

    check_deadlocks(node.jdiag("threaddump", jvm.pid, "--no-redact").stdout)
    assert jvm.output() == "READY\n"


@pytest.mark.alone
def test_it_is_reached_when_tmp_is_read_only(node):
    read_only = ("--tmpfs", "/tmp", "--remount-ro", "/tmp")
    jvm = start(node, container("--unshare-pid", "--as-pid-1", *user(1001), tmp=read_only))
    assert "Deadlocks.work" in node.jdiag("attach", jvm.pid, "--cpu", "500ms").stdout
    check_deadlocks(node.jdiag("threaddump", jvm.pid, "--no-redact").stdout)


def test_another_user_is_refused(node):
    jvm = start(node, user(1001))
    result = node.jdiag("attach", jvm.pid, "--cpu", "500ms", "--json", within=user(1002), status=3)
    assert result.json["capture"]["level"] == "outside" and result.json["profiles"] == {}
    assert "uid 1001 and gid 1001" in result.stdout

    # The abstract socket has no file mode, so the agent itself must refuse another user.
    name = re.search(rf"@(jdiag/\S+/{jvm.pid})$", jvm.proc("net/unix").read_text(), re.M)[1]
    caller = ("import socket, sys; s = socket.socket(socket.AF_UNIX);"
              "s.connect('\\0' + sys.argv[1]); print(len(s.recv(4096)))")
    assert int(node.run(*user(1002), "python3", "-c", caller, name)) == 0
    assert int(node.run(*user(1001), "python3", "-c", caller, name)) > 0


def test_it_is_idle_until_jdiag_connects(node):
    jvm = start(node)
    process.wait_until(lambda: f"/tmp/.jdiag_pid{jvm.pid}" in jvm.proc("net/unix").read_text(),
                       "the agent's socket")
    assert "it is listening" in node.jdiag("doctor", jvm.pid).stdout
    listener = agent_threads(jvm)["jdiag-listener"]

    def is_idle():
        """In ppoll on its two sockets with no timeout, and not in the pause after a connection."""
        return ((listener / "syscall").read_text().split()[2:4] == ["0x2", "0x0"]
                and list(agent_threads(jvm)) == ["jdiag-listener"])

    def switches():
        return re.findall(r"ctxt_switches:\s*(\d+)", (listener / "status").read_text())

    process.wait_until(is_idle, "the agent to finish with doctor's connection", seconds=10)
    before = switches()
    time.sleep(0.5)
    assert switches() == before
    assert list(agent_threads(jvm)) == ["jdiag-listener"]
    assert jvm.proc("timers").read_text() == ""


@pytest.mark.parametrize("version, hello_bytes", [(3, 16), (1, 12), (99, 64)],
                         ids=["older", "older-and-shorter", "newer-and-longer"])
def test_the_agent_of_another_release_is_explained_and_gets_no_command(
        jdiag, jvms, tmp_path, version, hello_bytes):
    library = native.library("other_release_agent", tmp_path)
    jvm = jvms.target(options=[f"-agentpath:{library}={version},{hello_bytes}"])
    capture = jdiag.capture(jvm.pid, "--cpu", "1s")

    assert "the agent of another version of jdiag" in capture.outcome("agent")["message"]
    assert "restart the JVM" in " ".join(capture.report().stdout.split())
    assert capture.json["profiles"]["cpu"]["engine"] == "outside"
    assert capture.folded("cpu").under("Target.") > 0
    jvm.wait_for("^RECEIVED")
    assert set(re.findall(r"^RECEIVED (\d+)$", jvm.output(), re.M)) == {"0"}
