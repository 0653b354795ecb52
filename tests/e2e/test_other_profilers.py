"""Beside another profiler jdiag coexists or refuses clearly, and the other goes on working."""

import os
import re
import subprocess

import pytest

from support import native, process
from support.program import AGENT, BINARY, Jdiag

STRESS = "sampling/Stress.java"


def output_of(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120,
                          check=True).stdout


def assert_java_stacks(capture):
    assert capture.folded("cpu").under("Stress.") > 0
    assert capture.folded("wall").under("Stress.main") > 0


@pytest.mark.min_jdk(17)
@pytest.mark.thorough
def test_beside_flight_recorder(jdiag, jvms, jdk):
    """From JDK 25 on with its CPU-time sampler, which has timers and a signal of its own."""
    event = "jdk.CPUTimeSample" if jdk.major >= 25 else "jdk.ExecutionSample"
    jvm = jvms.start(STRESS, jdk=jdk, options=["-Xmx256m"])

    def record(name, meanwhile):
        file = jvm.folder / f"{name}.jfr"
        output_of(jdk.tool("jcmd"), jvm.pid, "JFR.start", f"name={name}", "settings=none",
                  f"+{event}#enabled=true", f"+{event}#period=10ms", f"+{event}#throttle=10ms")
        meanwhile()
        output_of(jdk.tool("jcmd"), jvm.pid, "JFR.stop", f"name={name}", f"filename={file}")
        return int(re.search(rf"{event} +(\d+)", output_of(jdk.tool("jfr"), "summary", file))[1])

    def check_alive():
        for turn in range(3):
            jvm.send(turn)
            jvm.wait_for(f"^ALIVE {turn}$")

    assert record("beside", lambda: assert_java_stacks(jdiag.capture(jvm.pid, "-d", "1s"))) > 0
    assert record("after", check_alive) > 0


@pytest.mark.jvmti
def test_beside_an_agent_that_has_sigprof_and_allocation_sampling(jdiag, jvms, tmp_path):
    jvm = jvms.start(STRESS, options=["-Xmx256m",
                                      f"-agentpath:{native.library('other_profiler', tmp_path)}"])
    capture = jdiag.capture(jvm.pid, "-d", "1s", "--cpu", "--wall", "--alloc", status=3)
    assert_java_stacks(capture)
    assert "another agent is sampling allocations" in capture.outcome("alloc")["message"]

    def counts():
        return list(map(int, re.findall(r"OTHER (\d+) (\d+)\n", jvm.output())[-1]))

    after = counts()
    process.wait_until(lambda: all(now > then + 50 for now, then in zip(counts(), after)),
                       "the other agent's signals and allocations")


@pytest.fixture
def other_jdiag(jdiag, tmp_path):
    """A jdiag whose agent differs in a comment, and is thus another library."""
    agent = AGENT.read_bytes()
    changed = re.sub(rb"GCC: \(|clang version", lambda match: match[0].swapcase(), agent, count=1)
    assert changed != agent
    binary = tmp_path / "jdiag"
    binary.write_bytes(BINARY.read_bytes().replace(agent, changed))
    binary.chmod(0o755)
    other = Jdiag(jdiag.home, tmp_path, binary)
    yield other
    other.stop_all()


@pytest.mark.jvmti
def test_beside_another_build_of_our_agent(jdiag, other_jdiag, jvms):
    jvm = jvms.start(STRESS, options=["-Xmx256m"])

    def work():
        second = other_jdiag.capture(jvm.pid, "-d", "1s")
        assert_java_stacks(second)
        assert "another agent is sampling allocations" in second.outcome("alloc")["message"]

    assert_java_stacks(jdiag.capture_during(jvm.pid, work))
    for program in (jdiag, other_jdiag):
        assert program.capture(jvm.pid, "-d", "500ms").json["profiles"]["alloc"]["samples"] > 0
    assert process.agent_copies(jvm.pid) == 2


def test_beside_async_profiler(jdiag, jvms):
    asprof = os.environ.get("ASPROF") or pytest.skip("ASPROF does not name async-profiler's asprof")
    jvm = jvms.start(STRESS, options=["-Xmx256m"])
    output_of(asprof, "start", "-e", "ctimer", "-i", "1ms", "--wall", "5ms",
              "-f", jvm.folder / "beside.jfr", jvm.pid)
    assert_java_stacks(jdiag.capture(jvm.pid, "-d", "2s", "--cpu-interval", "1ms"))
    output_of(asprof, "stop", jvm.pid)
    assert "Stress." in output_of(asprof, "-d", 1, "-e", "ctimer", "-o", "collapsed", jvm.pid)
    assert_java_stacks(jdiag.capture(jvm.pid, "-d", "1s"))
