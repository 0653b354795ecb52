"""jdiag watch: triggers, the schedule, and what it does to the JVM."""

import os
import signal
import time

import pytest
from pytest import approx

from support import process as processes
from support.artifacts import IDENTITY, PUBLIC_KEY, log_of, policy_file
from support.process import wait_until
from support.watch import artifacts, read_until, signal_in_node, stop, stop_in_node

PHASES = "sampling/Phases.java"


def begin(jdiag, jvm, *flags):
    watch = jdiag.start("watch", jvm.pid, *flags)
    processes.wait_until_sampled(jvm.pid)
    return watch


def only_report(jdiag, watch):
    """Stops the watch after its first artifact. Returns that artifact's path and report."""
    wait_until(lambda: artifacts(jdiag.folder), "an artifact")
    result = stop(jdiag, watch)
    [path] = artifacts(jdiag.folder)
    assert path.name in result.stdout and "cannot fire" not in result.stderr
    return path, jdiag.run("report", path, "--json").json


@pytest.mark.alone
def test_a_spike_gives_one_artifact_with_its_method_and_the_time_before(jdiag, jvms, jdk):
    jvm = jvms.start(PHASES, jdk=jdk)
    watch = begin(jdiag, jvm, "--when", "cores>0.4:2s", "--tail", "1s", "--cooldown", "0",
                  "--window", "5s")
    time.sleep(4)
    jvm.send("spike")
    jvm.wait_for("DONE")
    path, report = only_report(jdiag, watch)
    assert (report["findings"][0]["kind"], report["findings"][0]["causes"][0]) == (
        "hot-code", "Phases.recalculate")
    assert report["capture"]["complete"] and len(report["dumps"]) == 2
    assert report["watch"]["condition"] == "cores>0.4:2s"
    assert report["watch"]["fired_at_ns"] == approx(5e9, abs=0.3e9)
    before = jdiag.run("report", path, "--to", "1500ms", "--profile", "wall", "--format", "folded")
    assert "Phases.routine" in before.stdout and "recalculate" not in before.stdout
    assert "Trigger: cores>0.4:2s" in jdiag.run("report", path).stdout


def report_of_fault(jdiag, jvms, fault, condition):
    """Also checks that the trigger fired, and only after the fault began."""
    jvm = jvms.start(PHASES, options=["-Xmx64m"])
    watch = begin(jdiag, jvm, "--when", condition, "--when", "deadlock:0", "--tail", "500ms")
    time.sleep(1)
    jvm.send(fault)
    report = only_report(jdiag, watch)[1]
    assert report["watch"]["condition"] == condition and report["watch"]["fired_at_ns"] > 1e9
    return report


@pytest.mark.parametrize("fault, condition, kind", [
    ("threads", "threads>60", "thread-growth"),
    ("convoy", "blocked>5:2s", "lock-convoy"),
])
def test_a_trigger_fires_and_the_verdict_names_the_fault(jdiag, jvms, fault, condition, kind):
    findings = report_of_fault(jdiag, jvms, fault, condition)["findings"]
    assert kind in [finding["kind"] for finding in findings]


def test_the_heap_trigger_fires(jdiag, jvms):
    assert report_of_fault(jdiag, jvms, "heap", "heap>50%:1s")["watch"]["trigger"] == "heap"


@pytest.mark.alone
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
def test_without_a_limit_one_busy_core_is_not_all_of_the_cpu(jdiag, jvms):
    jvm = jvms.start(PHASES, "hot")
    watch = begin(jdiag, jvm, "--when", "cpu>70%:2s", "--when", "threads>1:3s", "--tail", "0")
    report = only_report(jdiag, watch)[1]
    if "cpu_limit_millicores" in report["target"]:
        pytest.skip("the tests run under a CPU limit")
    assert report["watch"]["trigger"] == "threads"


def test_a_deadlock_is_a_default_trigger(jdiag, jvms):
    jvm = jvms.start("targets/Deadlocks.java")
    report = only_report(jdiag, begin(jdiag, jvm, "--tail", "500ms"))[1]
    assert report["watch"]["trigger"] == report["findings"][0]["kind"] == "deadlock"


def test_a_stall_is_captured_although_the_jvm_does_not_respond(jdiag, jvms):
    jvm = jvms.start(PHASES)
    watch = begin(jdiag, jvm, "--when", "stall:1s", "--tail", "500ms")
    time.sleep(1.2)
    jvm.process.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: artifacts(jdiag.folder), "an artifact")
    finally:
        jvm.process.send_signal(signal.SIGCONT)
    report = jdiag.run("report", artifacts(jdiag.folder)[0], "--json").json
    assert (report["watch"]["trigger"], report["verdict"]["state"]) == ("stall", "stalled")
    stop(jdiag, watch)


@pytest.mark.alone
def test_a_killed_jvm_gives_an_artifact_and_its_successor_is_watched(jdiag, node):
    sibling, first = node.java(PHASES), node.java(PHASES, "hot")
    watch = node.start_jdiag("watch", first.pid, "--dir", "/work/kept", "-r", PUBLIC_KEY,
                             "--tail", "0")
    wait_until(lambda: first.proc("timers").read_text(), "sampling")
    time.sleep(2.5)
    node.run("kill", "-9", first.pid)
    second = node.java(PHASES)
    wait_until(lambda: second.proc("timers").read_text(), "sampling of the successor")
    signal_in_node(node, "USR1")
    wait_until(lambda: len(artifacts(node.path("/work/kept"))) == 2, "two artifacts")
    assert "has exited" in stop_in_node(node, watch).stderr
    last, asked = (jdiag.run("report", path, "--json", "-i", IDENTITY).json
                   for path in artifacts(node.path("/work/kept")))
    assert (last["watch"]["trigger"], last["target"]["condition"]) == ("exit", "exited")
    assert last["findings"][0]["causes"][0] == "Phases.recalculate"
    assert (asked["watch"]["trigger"], asked["target"]["pid"]) == ("signal", second.pid)
    assert "libjdiag" not in sibling.proc("maps").read_text()


def test_it_waits_for_a_jvm_that_has_not_started_yet(node):
    watch = node.start_jdiag("watch", "Phases", "--every", "1s", "-r", PUBLIC_KEY)
    read_until(watch.stderr, "no JVM found yet")
    node.java(PHASES)
    read_until(watch.stdout, "schedule: Wrote")
    stop_in_node(node, watch)


def test_it_pauses_for_attach_and_then_resumes(jdiag, jvms, jdk):
    jvm = jvms.start(PHASES, jdk=jdk)
    watch = begin(jdiag, jvm, "--dir", "kept")
    capture = jdiag.capture(jvm.pid, "--cpu", "500ms").json["capture"]
    assert (capture["level"], capture["complete"]) == ("agent", True)
    processes.wait_until_detached(jvm.pid)
    processes.wait_until_sampled(jvm.pid)
    watch.kill()
    processes.wait_until_detached(jvm.pid, 10)
    assert processes.agent_copies(jvm.pid) == 1
    assert jvm.output().count("loaded dynamically") <= 1


def test_it_waits_for_a_capture_that_started_first(jdiag, jvms):
    jvm = jvms.start(PHASES)
    first = jdiag.begin(jvm.pid, "--cpu", "10m")
    watch = jdiag.start("watch", jvm.pid, "--dir", "kept")
    read_until(watch.stderr, "another capture of this JVM is running")
    first.process.send_signal(signal.SIGINT)
    assert "interrupted" in first.finish(status=3).outcome("capture")["message"]
    processes.wait_until_sampled(jvm.pid)
    stop(jdiag, watch)


def test_a_profile_says_why_the_agent_was_not_tried_again(jdiag, jvms):
    jvm = jvms.start(PHASES, options=["-XX:+DisableAttachMechanism"])
    watch = jdiag.start("watch", jvm.pid, "--every", "1s")
    second = read_until(watch.stdout, "Wrote.*Wrote.*\n").splitlines()[1].split()[3]
    stop(jdiag, watch)
    outcomes = str(jdiag.run("report", second, "--json").json["outcomes"])
    assert "the watch tries again later" in outcomes and "--no-agent" not in outcomes


@pytest.mark.thorough
def test_a_trigger_that_cannot_be_measured_gives_one_warning(jdiag, jvms):
    jvm = jvms.start(PHASES, options=["-XX:-UsePerfData"])
    watch = jdiag.start("watch", jvm.pid, "--when", "heap>90%")
    read_until(watch.stderr, "the trigger heap cannot fire")
    time.sleep(2)  # two more readings
    assert "cannot fire" not in stop(jdiag, watch).stderr


def test_triggers_stop_at_the_hourly_limit_with_one_warning(jdiag, jvms):
    jvm = jvms.start(PHASES)
    watch = jdiag.start("watch", jvm.pid, "--when", "threads>2:0", "--when", "blocked>5:0",
                        "--tail", "0", "--max-per-hour", 1)
    read_until(watch.stdout, "Wrote")
    jvm.send("convoy")
    read_until(watch.stderr, "--max-per-hour is reached")
    time.sleep(2)  # two more readings
    assert "--max-per-hour" not in stop(jdiag, watch).stderr
    assert len(artifacts(jdiag.folder)) == 1


def test_profiles_add_up_to_the_jvms_cpu_time_although_an_incident_overlaps_them(jdiag, jvms):
    jvm = jvms.start(PHASES, "hot")
    watch = begin(jdiag, jvm, "--every", "2s", "--tail", "200ms")
    before = processes.cpu_ns(jvm.pid)["batch"]
    read_until(watch.stdout, "schedule: Wrote")
    watch.send_signal(signal.SIGUSR1)
    read_until(watch.stdout, "signal: Wrote.*schedule: Wrote")
    used = processes.cpu_ns(jvm.pid)["batch"] - before
    stop(jdiag, watch)
    report = jdiag.run("report", ".", "--json", "--thread", "batch").json
    assert report["profiles"]["cpu"]["total"] == approx(used, rel=0.25)
    count = len(artifacts(jdiag.folder))
    assert [line["action"] for line in log_of(jdiag)] == [
        "begin", *["capture"] * count, *["open"] * count]


def test_sample_for_samples_a_part_of_each_period(jdiag, jvms):
    jvm = jvms.start(PHASES)
    jdiag.run("watch", jvm.pid, "--every", "2500ms", "--sample-for", "1s", "-d", "5s")
    assert [jdiag.run("report", path, "--json").json["capture"]["seconds"]
            for path in artifacts(jdiag.folder)] == [approx(1, abs=0.4)] * 2


@pytest.mark.parametrize("words, status, cause", [
    ("--when dedlock", 2, "did you mean deadlock?"),
    ("--sample-for 10s", 2, "needs --every"),
    ("--every 1h", 2, "15m at most"),
    ("--dir -", 2, "name of a directory"),
    ("--dir /dev/null/a", 1, "--dir"),
    ("--policy regulated", 4, "require.reason"),
    ("--policy SHORT", 4, "add -d TIME"),
])
def test_a_refusal_comes_before_the_jvm_is_touched(jdiag, words, status, cause):
    short = policy_file(jdiag, {"limits": {"duration": "1m"}})
    words = words.replace("SHORT", str(short)).split()
    assert cause in jdiag.run("watch", 2**31 - 1, *words, status=status).stderr
