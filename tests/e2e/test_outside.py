"""Thread dumps and samples of a JVM that does not help."""

import os
import re
import signal
import subprocess
import time

import pytest

from support import process

QUIET_THREADS = ["compiled", "sleeping with a name longer than the kernel keeps", "waiting é世",
                 "accepting", "deep", "reflecting", "initialising", "monitor-a", "monitor-b",
                 "lock-a", "lock-b", "main", "Finalizer"]


def threads_of(dump):
    """For each name, the state, Java frames and locks, without what only HotSpot can print."""
    threads = {}
    for entry in dump.split("Found one Java-level deadlock")[0].split("\n\n"):
        header = re.match(r'"(.*)" .*nid=', entry.strip())
        lines = [line.strip() for line in entry.strip().splitlines()[1:]
                 if "at native." not in line]
        lines = [re.sub(r"\([\w.]+@[^/]+/", "(", line) for line in lines]
        # JDK 11 says this of a monitor that Object.wait has released; all others say "locked".
        lines = [line.replace("waiting to re-lock in wait()", "locked") for line in lines]
        # ZGC maps its heap at several addresses.
        lines = [re.sub(r"<0x[0-9a-f]{6}", "<", line) for line in lines]
        if header:
            threads[header[1]] = [re.sub(r"/(0x[0-9a-f]+|\d+)\.", ".", line) for line in lines]
    return threads


def jstack(jvm):
    return subprocess.run([jvm.jdk.tool("jstack"), "-J-Dfile.encoding=UTF-8", str(jvm.pid)],
                          env={**os.environ, "LC_ALL": "C.UTF-8"}, capture_output=True,
                          timeout=60, check=True).stdout.decode()


def outside(jdiag, jvm, *more):
    return jdiag.run("threaddump", jvm.pid, "--outside", "--no-redact", *more)


def assert_same_as_jstack(jdiag, jvm):
    ours, theirs = threads_of(outside(jdiag, jvm).stdout), threads_of(jstack(jvm))
    for name in QUIET_THREADS:
        assert len(ours[name]) > 2
        assert ours[name] == theirs[name]


def stop(jvm):
    os.kill(jvm.pid, signal.SIGSTOP)
    process.wait_until(lambda: states(jvm) == {"T"}, "the JVM to stop")


def states(jvm):
    stats = (process.thread_file(jvm.pid, tid, "stat") for tid in process.threads(jvm.pid))
    return {stat.rsplit(") ", 1)[1][0] for stat in stats if stat}


@pytest.mark.every_jdk
def test_a_quiet_jvm_gives_the_frames_and_locks_that_jstack_gives(jdiag, jvms, jdk):
    jvm = jvms.start("walker/Quiet.java", jdk=jdk)
    assert outside(jdiag, jvm, "--json").json["dumps"][0]["deadlocks"] == 2
    assert "Attach Listener" not in process.threads(jvm.pid).values()
    assert_same_as_jstack(jdiag, jvm)


@pytest.mark.min_jdk(25)
@pytest.mark.parametrize("options", [
    "-XX:+UseCompactObjectHeaders", "-XX:-UseCompactObjectHeaders",
    "-XX:-UseCompressedOops -XX:-CompactStrings",
    "-Xint -XX:-UsePerfData", "-XX:TieredStopAtLevel=1 -XX:+PreserveFramePointer"])
def test_other_object_and_frame_layouts(jdiag, jvms, jdk, options):
    assert_same_as_jstack(jdiag, jvms.start("walker/Quiet.java", jdk=jdk, options=options.split()))


@pytest.mark.min_jdk(11)
@pytest.mark.every_jdk
@pytest.mark.parametrize("collector", ["Z", "Shenandoah"])
def test_locks_are_followed_after_a_concurrent_collection(jdiag, jvms, jdk, collector):
    options = ["-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{collector}GC", "-Xmx256m",
               "-XX:ZFragmentationLimit=0"]
    if not jdk.accepts(options):
        pytest.skip(f"{jdk} lacks this collector")
    jvm = jvms.start("walker/Quiet.java", jdk=jdk, options=options)
    assert outside(jdiag, jvm, "--json").json["dumps"][0]["deadlocks"] == 2
    assert_same_as_jstack(jdiag, jvm)


@pytest.mark.min_jdk(21)
def test_locks_on_a_stack_are_followed_after_a_minor_collection_of_zgc(jdiag, jvms, jdk):
    """A sleeping thread keeps its references as they were, until the next collection."""
    jvm = jvms.start("walker/Quiet.java", jdk=jdk, options=[
        "-XX:+UnlockDiagnosticVMOptions", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UseZGC",
        "-XX:+ZGenerational", "-Xmx256m", "-Xlog:gc", "-XX:+DisableExplicitGC",
        "-XX:+ZCollectionIntervalOnly", "-XX:ZCollectionIntervalMinor=3",
        "-XX:ZYoungCompactionLimit=0", "-XX:+ZStressRelocateInPlace"])
    jvm.wait_for(r"Minor Collection .*->")
    assert outside(jdiag, jvm, "--json").json["dumps"][0]["deadlocks"] == 2


def test_sleeping_threads_are_not_woken(jdiag, jvms):
    jvm = jvms.target("idle:20")
    idle = [tid for tid, name in process.threads(jvm.pid).items() if name.startswith("idle-")]
    process.wait_until(lambda: outside(jdiag, jvm).stdout.count(
        "LockSupport.park(") >= 20 and all(
        "State:\tS" in process.thread_file(jvm.pid, tid, "status") for tid in idle),
        "the threads to park")

    def switches():
        return [process.status_number(jvm.pid, "voluntary_ctxt_switches", tid) for tid in idle]

    before = switches()
    assert outside(jdiag, jvm).stdout.count("LockSupport.park(") >= 20
    assert len(idle) == 20 and switches() == before


def test_a_stopped_jvm_gives_its_stacks_and_stays_stopped(jdiag, jvms, jdk):
    jvm = jvms.target("busy", jdk=jdk)
    process.wait_until(lambda: process.cpu_ns(jvm.pid)["busy-0"] > 1e8, "the thread to start")
    stop(jvm)
    try:
        dump = jdiag.run("threaddump", jvm.pid)
        assert "stopped" in dump.stderr
        assert "at java.lang.Thread.run" in threads_of(dump.stdout)["busy-0"][-1]
        process.wait_until(lambda: states(jvm) == {"T"}, "every thread to be as it was")
    finally:
        os.kill(jvm.pid, signal.SIGCONT)
    beats = jvm.output().count("BEAT")
    process.wait_until(lambda: jvm.output().count("BEAT") > beats, "the JVM to go on")


def test_the_thread_that_holds_up_a_safepoint_is_named(jdiag, jvms, jdk):
    jvm = jvms.stuck(jdk=jdk)
    dump = outside(jdiag, jvm, "--json")
    assert "UNSTUCK" not in jvm.output()
    assert dump.json["target"]["condition"] == "stuck before a safepoint"
    assert dump.json["target"]["stalled_by"] == ["stuck"]
    assert dump.json["findings"][0]["causes"][0] == "Target.countedLoop"
    jvm.process.kill()


def test_dumps_keep_their_distance_after_a_late_one(jdiag, jvms):
    jvm = jvms.stuck()
    dumps = jdiag.run("threaddump", jvm.pid, "--count", 3, "--every", "500ms", "--json",
                      status=None).json["dumps"]
    jvm.process.kill()
    first, second, third = (dump["at_seconds"] for dump in dumps)
    assert second - first > 0.2 and third - second > 0.2


@pytest.mark.min_jdk(21)
def test_a_carrier_shows_its_virtual_thread(jdiag, jvms, jdk):
    jvm = jvms.target("virtual:10", jdk=jdk)
    dumps = outside(jdiag, jvm, "--count", "5", "--every", "100ms").stdout
    assert re.search(r"Continuation\.run.*Mounted virtual thread #\d+\n\tat Target\.", dumps, re.S)


def traced(jvm):
    return any(re.search(r"^TracerPid:\s*[1-9]", process.thread_file(jvm.pid, tid, "status"), re.M)
               for tid in process.threads(jvm.pid))


def test_no_thread_is_left_stopped_when_jdiag_is_killed(jdiag, jvms):
    jvm = jvms.target("busy:4")
    for delay in range(8):
        dumping = jdiag.start("attach", jvm.pid, "--wall", "60s", "--wall-interval", "20ms",
                              "--no-agent", "--dumps", "0")

        def children(pid=dumping.pid):
            return process.thread_file(pid, pid, "children").split()

        process.wait_until(lambda: len(children()) == 2, "the helper that traces")
        time.sleep(delay * 0.013)
        helpers = children()
        for pid in [*map(int, helpers), dumping.pid]:
            os.kill(pid, signal.SIGKILL)
        dumping.wait()
        # The kernel lets go of a tracee when its tracer has ended, which is some time after kill().
        process.wait_until(lambda: not traced(jvm) and not states(jvm) & {"t", "T"},
                           "the threads to run untraced", seconds=10)


def test_no_agent_samples_from_outside(jdiag, jvms, jdk):
    # With no agent, JDK 8 records nothing about a counted loop that it has inlined.
    not_inlined = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Target::burn"]
    jvm = jvms.target("busy,idle:5", jdk=jdk, options=not_inlined)
    jvm.wait_for("(?s)BEAT.*BEAT")  # the idle threads have had time to park
    (busy,) = (tid for tid, name in process.threads(jvm.pid).items() if name == "busy-0")

    def cpu_ns():
        return int(process.thread_file(jvm.pid, busy, "schedstat").split()[0])

    before, began = cpu_ns(), time.monotonic()
    capture = jdiag.capture(jvm.pid, "-d", "2s", "--no-agent", "--no-redact")
    used, unwatched_ns = cpu_ns() - before, (time.monotonic() - began - 2) * 1e9

    assert process.agent_copies(jvm.pid) == 0
    assert {profile["engine"] for profile in capture.json["profiles"].values()} == {"outside"}
    cpu = capture.folded("cpu", "--thread", "busy-0")
    assert cpu.share("Target.burn") > 0.8
    assert used - unwatched_ns - 2e8 <= cpu.total <= used
    wall = capture.folded("wall", "--by-thread")
    assert wall.under("[idle-3]", "LockSupport.park") == pytest.approx(2e9, rel=0.02)
    assert wall.by_root()["[busy-0]"] == pytest.approx(2e9, rel=0.02)


def test_a_capture_that_gets_no_cpu_time_until_its_end_still_has_samples(jdiag, jvms):
    jvm = jvms.target()
    jdiag.launcher = ["strace", "-o", "/dev/null", "-e", "trace=ppoll",
                      "-e", "inject=ppoll:delay_exit=150000"]
    report = jdiag.capture(jvm.pid, "-d", "100ms", "--no-agent", "--dumps", 0).json
    assert report["profiles"]["wall"]["samples"]
