"""The agent that a JVM is started with, while attach is switched off."""

import re
import time

import pytest

from support.node import container, user

OPTIONS = ["-agentpath:/app/libjdiag.so", "-XX:+DisableAttachMechanism"]


def start(node, within=(), options=()):
    node.run("cp", "/tool/libjdiag.so", "/app")
    return node.java("targets/Deadlocks.java", within=within, options=[*OPTIONS, *options])


def agent_threads(jvm):
    """The status of each, by its name."""
    texts = [(task / "status").read_text() for task in jvm.proc("task").iterdir()]
    return {text.split()[1]: text for text in texts if text.split()[1].startswith("jdiag")}


def check_deadlocks(dump):
    assert "Found 2 deadlocks" in dump
    for waiter, lock, holder in (
            ("monitor-1", r"Deadlocks\$Ledger", "monitor-2"),
            ("monitor-2", r"Deadlocks\$Ledger", "monitor-1"),
            ("lock-1", "ReentrantLock", "lock-2"), ("lock-2", "ReentrantLock", "lock-1")):
        assert re.search(f'"{waiter}":\n.*{lock}.*\n +which is held by "{holder}"', dump), dump


@pytest.mark.every_jdk
@pytest.mark.jvmti
def test_every_signal_and_a_dump_work_without_attach(node, jdk):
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

    # The abstract socket has no file mode, so the agent itself has to hang up on a stranger.
    name = re.search(rf"@(jdiag/\S+/{jvm.pid})$", jvm.proc("net/unix").read_text(), re.M)[1]
    caller = ("import socket, sys; s = socket.socket(socket.AF_UNIX);"
              "s.connect('\\0' + sys.argv[1]); print(len(s.recv(4096)))")
    assert int(node.run(*user(1002), "python3", "-c", caller, name)) == 0
    assert int(node.run(*user(1001), "python3", "-c", caller, name)) > 0


def test_it_is_idle_until_it_is_called(node):
    def switches():
        return re.findall(r"ctxt_switches:\s*(\d+)", agent_threads(jvm)["jdiag-listener"])

    jvm = start(node)
    assert "it is listening" in node.jdiag("doctor", jvm.pid).stdout
    before = switches()
    time.sleep(0.5)
    assert switches() == before
    assert list(agent_threads(jvm)) == ["jdiag-listener"]
    assert jvm.proc("timers").read_text() == ""
