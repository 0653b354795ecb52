"""ps, doctor and the PID argument, in a PID namespace that holds only the test's processes."""

import re
import subprocess

import pytest

from support.node import container, user

CONTAINER_ID = "0123456789abcdef" * 4


def checks(result):
    return {check["name"]: check for check in result.json["checks"]}


def test_ps_describes_each_jvm_and_nothing_else(node):
    node.start("sh", "-c", "echo READY && exec sleep 300", name="sh|sleep")
    busy = node.target("busy")
    idle = node.java("targets/Crowded.java", 1, "password=hunter2",
                     within=container("--unshare-pid", "--as-pid-1", *user(54321)))
    node.write("/work/cgroup", f"0::/kubepods.slice/cri-containerd-{CONTAINER_ID}.scope\n")
    node.run("mount", "--bind", "/work/cgroup", f"/proc/{idle.pid}/cgroup")
    node.write("/work/host", "0::/\n")
    node.run("mount", "--bind", "/work/host", f"/proc/{busy.pid}/cgroup")

    first, second = node.jdiag("ps", "--json", "--no-redact").json
    assert first["cpu_percent"] > 0 and 0 <= first["uptime_seconds"] < 300
    assert [(row["pid"], row["main"], row["uid"], row["user"], row["container"])
            for row in (first, second)] == [(busy.pid, "Target", 0, "root", None),
                                            (idle.pid, "Crowded", 54321, None, CONTAINER_ID[:12])]
    assert first["java_version"].startswith(node.jdk.version)

    table = node.jdiag("ps").stdout
    assert table.split()[:7] == ["PID", "USER", "JAVA", "CONTAINER", "UPTIME", "CPU", "MAIN"]
    assert re.search(rf"^ +{idle.pid} +54321 +\S+ +0123456789ab +\S+s +\S+% +Crowded$", table, re.M)
    assert "hunter2" not in table
    assert [row["pid"] for row in node.jdiag("ps", "--json", within=user(7)).json] == [
        busy.pid, idle.pid]


def test_ps_redacts_the_path_of_a_jar(node):
    node.target("idle")
    node.run("mkdir", "/work/zorbtastic")
    node.run("/opt/jdk/bin/jar", "cfe", "/work/zorbtastic/app.jar", "Target", "-C", "/app", ".")
    node.start("/opt/jdk/bin/java", "-jar", "/work/zorbtastic/app.jar", 300, "idle", name="java")
    assert "zorbtastic" in node.jdiag("ps", "--no-redact").stdout
    assert "zorbtastic" not in node.jdiag("ps").stdout
    assert "zorbtastic" not in node.jdiag("threaddump", status=2).stderr


def test_the_pid_is_found_but_never_guessed(node):
    first = node.target("idle")
    assert node.jdiag("threaddump", "--json").json["target"]["pid"] == first.pid
    second, other = node.target("idle"), node.java("targets/Crowded.java", 1)
    assert node.jdiag("threaddump", "crowd", "--json").json["target"]["pid"] == other.pid

    errors = node.jdiag("attach", "Target", status=2).stderr
    assert re.findall(r"^ +(\d+) .* (\S+)$", errors, re.M) == [
        (str(first.pid), "Target"), (str(second.pid), "Target")]
    assert "2 JVMs match" in errors
    assert "no JVM has that" in node.jdiag("attach", "Absent", status=1).stderr
    assert "3 JVMs were found" in checks(node.jdiag("doctor", "--json"))["jvm"]["message"]


def test_with_no_jvm_in_sight_both_still_help(node):
    assert node.jdiag("ps", "--json").json == []
    assert "no JVM found" in node.jdiag("ps").stderr
    result = node.jdiag("doctor", "--json", within=user(7, 8))
    assert result.json["level"] is None
    assert "kubectl debug --target" in checks(result)["jvm"]["next"]
    assert "uid 7 and gid 8" in checks(result)["user"]["message"]
    assert "there is no process" in node.jdiag("doctor", 99999, status=1).stderr


def test_doctor_changes_nothing_and_foretells_the_capture(node, jdk):
    jvm = node.target()
    changed = node.path("/tmp").stat().st_mtime_ns
    result = node.jdiag("doctor", "--json")
    node.jdiag("ps")
    assert node.path("/tmp").stat().st_mtime_ns == changed
    assert node.run("ls", "-A", "/work", "/dev/shm").split() == ["/dev/shm:", "/work:"]
    assert set(jvm.output().split()) <= {"READY", "BEAT"}

    found = checks(result)
    assert {found[means]["status"] for means in ("agent", "attach", "outside")} == {"ok"}
    assert "DebugNonSafepoints" in found["inlining"]["next"]
    assert ("loading" in found) == (jdk.major >= 21)
    capture = node.jdiag("attach", "--cpu", "300ms", "--json").json
    assert (result.json["level"], result.json["engine"]) == (
        capture["capture"]["level"], capture["profiles"]["cpu"]["engine"])


def test_doctor_names_an_obstacle_with_its_fix(node):
    node.target(options=["-XX:+DisableAttachMechanism", "-XX:+UnlockDiagnosticVMOptions",
                         "-XX:+DebugNonSafepoints"])
    text = node.jdiag("doctor").stdout
    assert "would run at access level 'outside'" in text
    assert re.search(r"\nBLOCKED +attach: .*DisableAttachMechanism\n +Next: .*-agentpath", text)
    assert "inlining" not in text


def build(node, name, source, *flags):
    subprocess.run(["cc", "-x", "c", "-", *flags, "-o", node.path(f"/work/{name}")],
                   input=source, text=True, check=True, timeout=60)
    return f"/work/{name}"


def test_doctor_sees_other_profilers(node):
    library = build(node, "libasyncProfiler.so", "int Agent_OnLoad() { return 0; }", "-shared")
    node.target(options=[f"-agentpath:{library}", "-XX:StartFlightRecording"])
    text = node.jdiag("doctor").stdout
    assert "async-profiler is loaded in the JVM" in text and "Flight Recorder" in text


WAITS = """
#include <stdio.h>
#include <unistd.h>
int main(void) { puts("READY"); fflush(stdout); return pause(); }
"""


@pytest.mark.parametrize("runtime", ["Eclipse OpenJ9", "GraalVM native image"])
def test_another_runtime_is_refused_by_name(node, runtime):
    """The mocks have the marks that the real ones are known by, and would die of a SIGQUIT."""
    if "OpenJ9" in runtime:
        libraries = [build(node, name, "void start(void) {}", "-shared")
                     for name in ("libjvm.so", "libj9vm29.so")]
        command = ["env", f"LD_PRELOAD={':'.join(libraries)}", build(node, "java", WAITS)]
    else:
        command = [build(node, "app", WAITS + '__attribute__((section(".svm_heap"))) int heap;')]
    mock = node.start(*command, name="java|app")
    for name in ("attach", "threaddump", "doctor"):
        assert runtime in node.jdiag(name, mock.pid, status=1).stderr
    assert mock.is_alive()
