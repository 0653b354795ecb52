"""Virtual threads in dumps, the summary of a dump, and the notice before an agent is loaded."""

import json
import re
import shutil
import signal
from pathlib import Path

import pytest

from support import jdks
from support.dumps import cycles_in

# Each changes how an object or a frame lies in memory.
SETUPS = {
    "G1": ["-XX:+UseG1GC"],
    "compiled": ["-XX:+UseParallelGC", "-Xcomp", "-XX:CompileCommand=quiet",
                 "-XX:CompileCommand=compileonly,Fibres*::*"],
    "wide": ["-XX:+UseSerialGC", "-XX:-UseCompressedOops", "-XX:TieredStopAtLevel=1", "-Xbatch"],
    "shifted": ["-XX:+UseG1GC", "-XX:HeapBaseMinAddress=40g", "-XX:+IgnoreUnrecognizedVMOptions",
                "-XX:+UseCompactObjectHeaders"],
    "full headers": ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:-UseCompactObjectHeaders"],
    "one hash": ["-XX:hashCode=2", "-Xint"],
    "Shenandoah": ["-XX:+UseShenandoahGC"],
    "ZGC": ["-XX:+UseZGC"],
    "generational ZGC": ["-XX:+UseZGC", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+ZGenerational",
                         "-Xbatch"],
}


def groups(summary):
    """Each group's count and the rest of its text, in order."""
    return [(int(count.replace(",", "")), text)
            for count, text in re.findall(r"^([\d,]+) (.*\n(?: .*\n)*)", summary, re.M)]


def test_the_summary_groups_identical_stacks_largest_first(jdiag, jvms):
    jvm = jvms.target("idle:40")
    jvm.wait_for("^BEAT")
    summary = jdiag.run("threaddump", jvm.pid, "--format", "summary", "--idle").stdout
    found = groups(summary.partition("IDLE THREADS")[2])
    count, text = found[0]
    assert count == 40
    assert text.startswith('threads WAITING "idle-0" "idle-1" "idle-2" and 37 more\n')
    assert "at java.util.concurrent.locks.LockSupport.park(LockSupport.java:" in text
    assert [count for count, _ in found[:-1]] == sorted((c for c, _ in found[:-1]), reverse=True)
    assert "without a stack" in found[-1][1]


@pytest.mark.min_jdk(21)
def test_mounted_and_unmounted_virtual_threads_are_dumped(jdiag, jvms, jdk):
    jvm = jvms.target("virtual:300", jdk=jdk)
    summary = jdiag.run("threaddump", jvm.pid, "--format", "summary").stdout
    assert "Target.virtualBusy" in summary
    count, text = max(groups(summary))
    assert count > 150 and text.startswith("virtual threads") and "Target.virtualParked" in text


@pytest.mark.min_jdk(21)
def test_virtual_threads_are_dumped_when_all_are_parked(jdiag, jvms, jdk):
    jvm = jvms.start("targets/Parked.java", 300, jdk=jdk)
    assert jdiag.run("threaddump", jvm.pid).stdout.count("at Parked.rest(") == 300
    capture = jdiag.capture(jvm.pid, "--cpu", "500ms")
    assert capture.report("--format", "threads").stdout.count("at Parked.rest(") == 600
    assert [path.name for path in jvm.folder.iterdir()] == ["output.txt"]


@pytest.mark.min_jdk(21)
def test_virtual_threads_are_dumped_while_classes_are_unloaded(jdiag, jvms, jdk):
    jvm = jvms.target("virtual:10,class-churn", jdk=jdk)
    jvm.wait_for(r"unloaded=\d{4}")
    assert jdiag.run("threaddump", jvm.pid).stdout.count("at Target.virtualParked(") == 10


def start_fibres(jvms, jdk, setup, *arguments, more=()):
    options = ["--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED", "-Xmx128m",
               "-Djdk.virtualThreadScheduler.parallelism=10", "-XX:+UnlockExperimentalVMOptions",
               "-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames", *SETUPS[setup], *more]
    if not jdk.accepts(options):
        pytest.skip(f"{jdk} does not take {SETUPS[setup]}")
    return jvms.start("targets/Fibres.java", *arguments, jdk=jdk, options=options)


def own_frames(frames):
    """Without those that mount and unmount a thread. A lambda's class has no fixed name."""
    machinery = re.compile(r"vm\.Continuation\.|VirtualThread(\$|\.yieldContinuation)")
    return [re.sub(r"[/+]0x[0-9a-f]+|:-\d$", "", frame) for frame in frames
            if not machinery.search(frame)]


def virtual_threads(dump):
    """For each name: the state, the frames as "Class.method:line", and the lines about locks."""
    threads = {}
    for name, text in re.findall(r'^"(.*)" #\d+ .* nid=0 virtual .*\n((?:.+\n)*)', dump, re.M):
        assert name not in threads
        frames = [method + line for method, line
                  in re.findall(r"^\tat ([^(]+)\(.*?(:\d+)?\)$", text, re.M)]
        threads[name] = (re.search(r"State: (\w+)", text)[1], own_frames(frames),
                         re.findall(r"^\t- (.*?) +<.*> \(a (.*)\)$", text, re.M))
    return threads


def check_still_threads(jdiag, jvm):
    theirs = {name: (state, own_frames(frames)) for _, name, state, *frames
              in (line.split() for line in jvm.output().splitlines() if line.startswith("THREAD"))}
    dump = jdiag.run("threaddump", jvm.pid, "--no-redact").stdout
    ours = virtual_threads(dump)
    if jvm.jdk.major >= 24:  # the JVM's own dump has it, with its carrier
        assert "at Fibres$Initialiser.<clinit>(" in dump
        del theirs["layered-and-pinned"]
    assert {name: thread[:2] for name, thread in ours.items()} == theirs

    assert ours["monitor-a"][2] == [("waiting to lock", "Fibres$Right"), ("locked", "Fibres$Left")]
    assert ours["waiting"][2][0] == ("waiting on", "Fibres$Bell")
    assert ours["young"][2] == [("locked", "Fibres$Left")]
    assert ours["lock-a"][2] == [
        ("parking to wait for", "java.util.concurrent.locks.ReentrantLock$NonfairSync")]
    assert cycles_in(dump) == [[f"{pair}-a", f"{pair}-b"]
                               for pair in ("kind", "lock", "mixed", "monitor")]


@pytest.mark.min_jdk(21)
@pytest.mark.every_jdk
@pytest.mark.parametrize("setup", SETUPS)
def test_virtual_threads_are_as_the_jvm_itself_has_them(jdiag, jvms, jdk, setup):
    check_still_threads(jdiag, start_fibres(jvms, jdk, setup, "still"))


@pytest.mark.min_jdk(21)
@pytest.mark.every_jdk
def test_virtual_threads_need_no_symbols(jdiag, jvms, jdk, tmp_path):
    """Distributions strip libjvm.so."""
    home = tmp_path / "jdk"
    jdks.compiled("targets/Fibres.java", jdk)
    jvm = start_fibres(jvms, jdks.stripped(jdk, home), "G1", "still")
    assert f"{home}/lib/server/libjvm.so" in Path(f"/proc/{jvm.pid}/maps").read_text()
    check_still_threads(jdiag, jvm)
    outside = jdiag.run("threaddump", jvm.pid, "--outside").stdout
    assert re.search(r"Mounted virtual thread #\d+\n(\tat .*\n)*\tat Fibres.Initialiser", outside)
    shutil.rmtree(home)


@pytest.mark.min_jdk(21)
@pytest.mark.every_jdk
@pytest.mark.parametrize("setup", ["G1", "ZGC", "Shenandoah"])
def test_restless_virtual_threads_are_dumped_without_harm(jdiag, jvms, jdk, setup):
    """The JDK's own Thread.dump_to_file crashes JDK 25.0.2 within a few dumps of these."""
    jvm = start_fibres(jvms, jdk, setup, "restless", 500)
    names = {f"restless-{i}" for i in range(500)}
    for _ in range(8):
        dump = jdiag.run("threaddump", jvm.pid, "--no-redact").stdout
        threads = virtual_threads(dump)
        assert set(threads) <= names
        assert len(threads) + dump.count("Mounted virtual thread") >= 500
        assert sum("Fibres.fidget" in str(frames) for _, frames, _ in threads.values()) > 450
    assert jvm.is_alive()


@pytest.mark.min_jdk(21)
@pytest.mark.every_jdk
def test_deadlocks_of_virtual_threads_are_found_from_outside(jdiag, jvms, jdk):
    """Before JDK 24, those with a monitor are among carriers."""
    jvm = start_fibres(jvms, jdk, "G1", "still")
    dump = jdiag.run("threaddump", jvm.pid, "--outside", "--json").json
    assert [finding["kind"] for finding in dump["findings"]].count("deadlock") == 4


@pytest.mark.min_jdk(24)
@pytest.mark.parametrize("headers", ["+", "-"])
def test_a_deadlock_is_found_though_its_locks_are_moved(jdiag, jvms, jdk, headers):
    jvm = start_fibres(jvms, jdk, "G1", "apart", 5000, more=[
        "-Xmn16m", "-XX:+NeverTenure", f"-XX:{headers}UseCompactObjectHeaders"])
    for _ in range(5):
        assert cycles_in(jdiag.run("threaddump", jvm.pid, "--no-redact").stdout) == [
            ["lock-0", "lock-1"], ["monitor-0", "monitor-1"]]


@pytest.mark.min_jdk(24)
def test_waits_at_different_times_are_no_deadlock(jdiag, jvms, jdk):
    jvm = start_fibres(jvms, jdk, "G1", "gated")
    for _ in range(5):
        dump = jdiag.run("threaddump", jvm.pid).stdout
        assert "waiting to lock" in dump and not cycles_in(dump)


@pytest.mark.min_jdk(21)
def test_a_capture_too_short_for_its_virtual_threads_rules_out_no_deadlock(jdiag, jvms, jdk):
    jvm = jvms.start("targets/Parked.java", 100_000, jdk=jdk)
    report = jdiag.run("attach", jvm.pid, "-d", "300ms", "--no-agent", status=None).stdout
    assert re.search(r"Could not check: +deadlock \(virtual threads are missing\)", report)


@pytest.mark.min_jdk(21)
def test_a_jvm_that_cannot_answer_has_its_virtual_threads_dumped(jdiag, jvms, jdk):
    jvm = jvms.start("targets/Parked.java", 300, jdk=jdk)
    jvm.process.send_signal(signal.SIGSTOP)
    dump = jdiag.run("threaddump", jvm.pid, "--outside").stdout
    jvm.process.send_signal(signal.SIGCONT)
    assert dump.count("at Parked.rest(") == 300


@pytest.mark.min_jdk(21)
def test_without_the_jvms_memory_virtual_threads_are_said_to_be_missing(jdiag, jvms, jdk, tmp_path):
    policy = tmp_path / "site.json"
    policy.write_text(json.dumps({"allow": {"levels": ["attach"]}}))
    dump = jdiag.run("threaddump", jvms.target("virtual:10", jdk=jdk).pid, "--policy", policy,
                     status=3)
    assert "virtual threads are missing" in dump.stderr and "allow.levels" in dump.stderr
    assert '"main"' in dump.stdout and "Target.virtualParked" not in dump.stdout
    jdiag.run("threaddump", jvms.target("idle", jdk=jdk).pid, "--policy", policy, status=0)


@pytest.mark.min_jdk(21)
@pytest.mark.jvmti
def test_what_is_left_out_for_the_sake_of_virtual_threads_is_told(jdiag, jvms, jdk):
    if jdk.numbers < (21, 0, 2):
        pytest.skip("JVMTI's events are left out on this build, with or without virtual threads")

    def says_so(*arguments):
        result = jdiag.run(*arguments)
        return "would slow virtual threads" in " ".join((result.stdout + result.stderr).split())

    pid = jvms.start("targets/Parked.java", 10, jdk=jdk).pid
    assert says_so("doctor", pid)
    assert says_so("attach", pid, "-d", "300ms")
    assert not says_so("attach", pid, "--cpu", "300ms")
    assert not says_so("attach", jvms.target("idle", jdk=jdk).pid, "-d", "300ms")
