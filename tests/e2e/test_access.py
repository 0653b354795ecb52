"""Reaching a JVM across users and namespaces, and trusting nothing that is found there."""

import re

import pytest

from support.node import ROOT_WITHOUT_PTRACE, container, user
from support.process import wait_until

CAPTURE = ("--cpu", "500ms", "--dumps", "1", "--details")
OWN_PIDS = ("--unshare-pid", "--as-pid-1")

# Listens at a path, and prints how many bytes each caller sends.
LISTENER = """
import os, socket, sys
server = socket.socket(socket.AF_UNIX)
server.bind(sys.argv[1])
os.chmod(sys.argv[1], 0o777)
server.listen()
print("READY", flush=True)
while True:
    print("RECEIVED", len(server.accept()[0].recv(4096)), flush=True)
"""


def words(text):
    return " ".join(text.split())


def check_captured(node, jvm, within=()):
    report = node.jdiag("attach", jvm.pid, *CAPTURE, within=within).stdout
    assert "level 'agent'" in report and "Target.burn" in report
    assert jvm.temp_files() == []


def captured_from_outside(node, jvm):
    """The report of a capture that had to do without the agent, in one line."""
    report = words(node.jdiag("attach", jvm.pid, *CAPTURE).stdout)
    assert "from the 'outside' engine" in report
    return report


def check_undisturbed(jvm):
    assert jvm.is_alive()
    assert set(jvm.output().split()) <= {"READY", "BEAT"}


IN_CHROOT = ["unshare", "--mount", "sh", "-c",
             "mkdir /work/jail && mount --rbind / /work/jail && mount -t tmpfs tmp /work/jail/tmp"
             ' && exec chroot /work/jail "$@"', "sh"]


@pytest.mark.parametrize("within", [
    container(), container(*OWN_PIDS), IN_CHROOT, ["unshare", "--net"],
    container(*OWN_PIDS, "--unshare-net", *user(1001), "unshare", "--map-user=7", "--map-group=7"),
], ids=["mount", "mount-pid", "chroot", "network", "user-mount-pid-network"])
def test_a_jvm_in_other_namespaces_is_captured(node, within):
    """The attach socket is in the JVM's own /tmp, under the pid that the JVM sees.

    In a container, jdiag's folder is hidden from the JVM, which must load the agent all the same.
    """
    check_captured(node, node.target(within=within))


def test_a_jvm_that_is_pid_1_needs_no_jdk_tools(node, jdk):
    """JDK 8's own tools cannot attach to process 1, and many images have none."""
    jvm = node.target(within=container(*OWN_PIDS))
    node.run("mount", "-t", "tmpfs", "nothing", "/opt/jdk")
    assert "Target.main" in node.jdiag("threaddump", jvm.pid).stdout
    check_captured(node, jvm)


def test_a_caller_is_served_or_told_the_ids_to_use(node):
    """HotSpot checks the caller's user and group, and /proc/PID/root has a check of its own."""
    jvm = node.target(within=container(*user(1001)))
    for other_user in (user(1001, 0), user(1002)):
        for command in (["attach", *CAPTURE], ["threaddump"], ["doctor"]):
            result = node.jdiag(*command, jvm.pid, within=other_user,
                                status=0 if command == ["doctor"] else 3)
            assert "run jdiag as uid 1001 and gid 1001" in words(result.stdout + result.stderr)
    check_undisturbed(jvm)
    for caller in (user(1001), ROOT_WITHOUT_PTRACE, ()):
        check_captured(node, jvm, caller)


def test_a_jvm_with_a_file_capability(node):
    """The capability hides the JVM's /proc even from its own user."""
    # With a capability, the launcher finds its libraries only through the system's cache.
    node.run("sh", "-ec", """
        mkdir /capable && mount -t tmpfs capable /capable && cp /opt/jdk/bin/java /capable
        setcap cap_net_bind_service=ep /capable/java
        mount --bind /capable/java /opt/jdk/bin/java
        ldconfig -X -C /capable/cache /opt/jdk/lib && mount --bind /capable/cache /etc/ld.so.cache
    """)
    jvm = node.target(within=user(1001))
    assert re.search(r"^CapPrm:\s*0*400$", jvm.proc("status").read_text(), re.M)
    for caller in (user(1001), ROOT_WITHOUT_PTRACE):
        report = words(node.jdiag("attach", jvm.pid, *CAPTURE, within=caller, status=3).stdout)
        assert "file capability" in report and "CAP_SYS_PTRACE" in report
    check_undisturbed(jvm)
    check_captured(node, jvm)


def test_a_tmp_that_is_a_link_is_followed_within_the_jvms_root(node):
    node.run("mkdir", "-m", "1777", "/elsewhere")
    changed = node.path("/elsewhere").stat().st_mtime_ns
    linked = ("--perms", "1777", "--dir", "/elsewhere", "--symlink", "/../../elsewhere", "/tmp")
    jvm = node.target(within=container(*OWN_PIDS, *user(1001), tmp=linked))
    assert "Target.burn" in node.jdiag("attach", jvm.pid, *CAPTURE).stdout
    assert node.path("/elsewhere").stat().st_mtime_ns == changed


def test_links_in_the_jvms_tmp_do_not_lead_out_of_its_root(node):
    node.run("mkdir", "-m", "1777", "/elsewhere")
    listener = node.start("python3", "-c", LISTENER, "/elsewhere/socket", name="python3")
    jvm = node.target(within=container(*OWN_PIDS))
    for name, goal in ((".java_pid1", "socket"), (".attach_pid1", "file")):
        node.run("ln", "-s", f"/elsewhere/{goal}", f"/proc/{jvm.pid}/root/tmp/{name}")

    report = captured_from_outside(node, jvm)
    assert "cannot ask the JVM to start its attach listener" in report
    assert node.run("ls", "/elsewhere").split() == ["socket"]
    assert "RECEIVED" not in listener.output()
    check_undisturbed(jvm)


def test_another_process_at_the_attach_socket_is_sent_nothing(node):
    jvm = node.target()
    listener = node.start("python3", "-c", LISTENER, f"/tmp/.java_pid{jvm.pid}", name="python3")
    report = captured_from_outside(node, jvm)
    assert "belongs to another process" in report
    listener.wait_for("RECEIVED")
    assert set(re.findall(r"RECEIVED (\d+)", listener.output())) == {"0"}
    check_undisturbed(jvm)


def test_the_helper_has_the_jvms_identity_and_nothing_of_ours(node):
    jvm = node.target(within=user(1001, 1002))
    capture = node.start_jdiag("attach", jvm.pid, "--cpu", "60s", "--dumps", 0,
                               within=["env", "SECRET=1"])
    wait_until(lambda: jvm.proc("timers").read_text(), "the agent's timers")

    helper = node.path(f"/proc/{node.newest('jdiag-helper')}")
    status = dict(line.split(":", 1) for line in (helper / "status").read_text().splitlines())
    assert status["Uid"].split() == ["1001"] * 4
    assert status["Gid"].split() == ["1002"] * 4
    assert status["Groups"].split() == []
    assert (int(status["CapPrm"], 16), int(status["NoNewPrivs"])) == (0, 1)
    assert (helper / "environ").read_bytes() == b""
    assert not [fd for fd in (helper / "fd").iterdir()
                if str(fd.readlink()).startswith(("/work", "pipe:"))]
    node.run("kill", node.newest("jdiag"))
    node.finish(capture, status=3)


def without_exec(*folders):
    remount = " && ".join(f"mount -o remount,bind,noexec {folder}" for folder in folders)
    return container(*OWN_PIDS, "sh", "-c", f'{remount} && exec "$@"', "sh", *user(1001))


def test_from_the_host_a_noexec_tmp_is_no_obstacle(node):
    check_captured(node, node.target(within=without_exec("/tmp")))


def test_from_the_host_with_nowhere_to_load_from_the_way_out_is_named(node):
    jvm = node.target(within=without_exec("/tmp", "/dev/shm"))
    report = captured_from_outside(node, jvm)
    assert "could not load the agent" in report and "kubectl debug --target" in report
    assert jvm.temp_files() == []
    check_undisturbed(jvm)


def test_a_deleted_socket_is_replaced_or_diagnosed(node, jdk):
    """A cleaner of /tmp removes the socket, and only newer JDKs make another."""
    jvm = node.target()
    node.jdiag("threaddump", jvm.pid, "--attach")
    node.path(f"/tmp/.java_pid{jvm.pid}").unlink()
    result = node.jdiag("threaddump", jvm.pid, "--attach", "--json", status=None)
    if jdk.major >= 14 or result.json["capture"]["level"] == "attach":
        assert (result.status, result.json["capture"]["level"]) == (0, "attach")
    else:
        assert "the attach socket was deleted" in result.stderr
    check_undisturbed(jvm)


@pytest.mark.min_jdk(21)
def test_a_load_that_the_jvm_refuses_is_not_taken_for_a_success(node, jdk):
    """From JDK 21 on, the reply's status is 0 even if the agent was not loaded.

    Without its counters and its memory, nothing tells beforehand that this JVM will refuse.
    """
    jvm = node.target(options=["-XX:-UsePerfData", "-XX:+StartAttachListener"],
                      within=["env", "JAVA_TOOL_OPTIONS=-XX:-EnableDynamicAgentLoading"])
    report = words(node.jdiag("attach", jvm.pid, *CAPTURE, status=3,
                              within=node.hide_memory(jvm)).stdout)
    assert "level 'attach'" in report and "-XX:-EnableDynamicAgentLoading" in report
    assert jvm.temp_files() == []


@pytest.mark.min_jdk(21)
def test_a_library_that_the_jvm_cannot_open_is_tried_another_way(node, jdk):
    """With no /proc in the JVM's view, the first path that it is offered does not exist."""
    jvm = node.target(within=["unshare", "--mount"])
    node.run("nsenter", "--target", jvm.pid, "--mount", "mount", "-t", "tmpfs", "none", "/proc")
    check_captured(node, jvm)
    assert "/tmp/.libjdiag-" in jvm.proc("maps").read_text()
