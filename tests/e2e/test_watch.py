"""jdiag watch: triggers, the schedule, and what it does to the JVM."""

import os
import signal
import time

import pytest
from pytest import approx

from support import process as processes
from support.artifacts import IDENTITY, PUBLIC_KEY, log_of, policy_file
from support.process import wait_until

PHASES = "sampling/Phases.java"


def begin(jdiag, jvm, *flags):
    watch = jdiag.start("watch", jvm.pid, *flags)
    processes.wait_until_sampled(jvm.pid)
    return watch


def artifacts(folder):
    return sorted(folder.glob("jdiag-*"))


def only_report(jdiag, watch):
    wait_until(lambda: artifacts(jdiag.folder), "an artifact")
    watch.terminate()
    said = jdiag.finish(watch)
    [path] = artifacts(jdiag.folder)
    assert path.name in said.stdout and "cannot fire" not in said.stderr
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


@pytest.mark.parametrize("fault, trigger, kind", [
    ("threads", "threads>60", "thread-growth"),
    ("heap", "heap>50%:1s", None),
    ("convoy", "blocked>5:2s", "lock-convoy"),
])
def test_a_trigger_fires_when_it_is_met(jdiag, jvms, fault, trigger, kind):
    jvm = jvms.start(PHASES, options=["-Xmx64m"])
    watch = begin(jdiag, jvm, "--when", trigger, "--when", "deadlock:0", "--tail", "500ms")
    time.sleep(1)
    jvm.send(fault)
    report = only_report(jdiag, watch)[1]
    assert trigger.startswith(report["watch"]["trigger"]) and report["watch"]["fired_at_ns"] > 1e9
    assert not kind or kind in [finding["kind"] for finding in report["findings"]]


@pytest.mark.alone
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
def test_without_a_limit_one_busy_core_is_not_all_of_the_cpu(jdiag, jvms):
    jvm = jvms.start(PHASES, "hot")
    watch = begin(jdiag, jvm, "--when", "cpu>70%:2s", "--when", "threads>1:3s", "--tail", "0")
    report = only_report(jdiag, watch)[1]
    if "cpu_limit_millicores" in report["target"]:
        pytest.skip("the tests run under a CPU limit")
    assert report["watch"]["trigger"] == "threads"


def test_by_default_a_deadlock_is_kept(jdiag, jvms):
    jvm = jvms.start("targets/Deadlocks.java")
    report = only_report(jdiag, begin(jdiag, jvm, "--tail", "500ms"))[1]
    assert report["watch"]["trigger"] == report["findings"][0]["kind"] == "deadlock"


def test_a_stall_is_kept_though_the_jvm_answers_nothing(jdiag, jvms):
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
    watch.terminate()
    jdiag.finish(watch)


@pytest.mark.alone
def test_a_killed_jvm_leaves_its_window_and_its_successor_is_watched(jdiag, node):
    sibling, first = node.java(PHASES), node.java(PHASES, "hot")
    watch = node.start_jdiag("watch", first.pid, "--dir", "/work/kept", "-r", PUBLIC_KEY,
                             "--tail", "0")
    wait_until(lambda: first.proc("timers").read_text(), "sampling")
    time.sleep(2.5)
    node.run("kill", "-9", first.pid)
    second = node.java(PHASES)
    wait_until(lambda: second.proc("timers").read_text(), "sampling of the successor")
    own = node.run("pgrep", "--oldest", "--exact", "jdiag").strip()
    node.run("kill", "-USR1", own)
    wait_until(lambda: len(artifacts(node.path("/work/kept"))) == 2, "two artifacts")
    node.run("kill", own)
    assert "has exited" in node.finish(watch).stderr
    last, asked = (jdiag.run("report", path, "--json", "-i", IDENTITY).json
                   for path in artifacts(node.path("/work/kept")))
    assert (last["watch"]["trigger"], last["target"]["condition"]) == ("exit", "exited")
    assert last["findings"][0]["causes"][0] == "Phases.recalculate"
    assert (asked["watch"]["trigger"], asked["target"]["pid"]) == ("signal", second.pid)
    assert "libjdiag" not in sibling.proc("maps").read_text()


def test_it_waits_for_a_jvm_that_is_not_there_yet(node):
    watch = node.start_jdiag("watch", "Phases", "--every", "1s", "-d", "4s", "-r", PUBLIC_KEY)
    assert b"waiting" in watch.stderr.readline()
    node.java(PHASES)
    assert "schedule: Wrote" in node.finish(watch).stdout


def test_it_gives_way_to_attach_and_then_goes_on(jdiag, jvms, jdk):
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


def test_it_waits_for_a_capture_that_came_first(jdiag, jvms):
    jvm = jvms.start(PHASES)
    first = jdiag.begin(jvm.pid, "--cpu", "2s")
    watch = jdiag.start("watch", jvm.pid, "--dir", "kept")
    assert first.finish().json["capture"]["complete"]
    processes.wait_until_sampled(jvm.pid)
    watch.terminate()
    assert "another capture of this JVM is running" in jdiag.finish(watch).stderr


@pytest.mark.thorough
def test_a_trigger_that_cannot_fire_is_named(jdiag, jvms):
    jvm = jvms.start(PHASES, options=["-XX:-UsePerfData"])
    said = jdiag.run("watch", jvm.pid, "--when", "heap>90%", "-d", "35s").stderr
    assert said.count("the trigger heap cannot fire without") == 1


def test_triggers_stop_at_the_hourly_limit(jdiag, jvms):
    said = jdiag.run("watch", jvms.start(PHASES).pid, "--when", "threads>2:0", "--when",
                     "threads>3:2s", "--tail", "0", "--max-per-hour", 1, "-d", "5s").stderr
    assert len(artifacts(jdiag.folder)) == 1 and said.count("--max-per-hour is used up") == 1


def test_profiles_follow_each_other_and_add_up_to_the_jvms_cpu_time(jdiag, jvms):
    jvm = jvms.start(PHASES, "hot")
    before = processes.cpu_ns(jvm.pid)["batch"]
    watch = begin(jdiag, jvm, "--every", "2s", "-d", "4s", "--tail", "200ms")
    time.sleep(2.5)
    watch.send_signal(signal.SIGUSR1)
    jdiag.finish(watch)
    used = processes.cpu_ns(jvm.pid)["batch"] - before
    assert len(artifacts(jdiag.folder)) == 3
    report = jdiag.run("report", ".", "--json", "--thread", "batch").json
    assert report["profiles"]["cpu"]["total"] == approx(used, rel=0.25)
    assert [line["action"] for line in log_of(jdiag)] == ["begin", *["capture"] * 3, *["open"] * 3]


def test_sample_for_samples_a_part_of_each_period(jdiag, jvms):
    jvm = jvms.start(PHASES)
    jdiag.run("watch", jvm.pid, "--every", "2500ms", "--sample-for", "1s", "-d", "5s")
    assert [jdiag.run("report", path, "--json").json["capture"]["seconds"]
            for path in artifacts(jdiag.folder)] == [approx(1, abs=0.4)] * 2


@pytest.mark.parametrize("words, status, cause", [
    ("--when cpu>85", 2, "needs a %"),
    ("--when cpu", 2, "in quotes"),
    ("--when dedlock", 2, "did you mean deadlock?"),
    ("--when cpu>300%", 2, "cores>1.5"),
    ("--when heap>100%", 2, "never be met"),
    ("--when stall:soon", 2, "a time may follow"),
    ("--sample-for 10s", 2, "needs an --every"),
    ("--when exit:5s", 2, "no number and no time"),
    ("--push http://127.0.0.1", 2, "needs --every"),
    ("--dir -", 2, "name of a folder"),
    ("--every 1h", 2, "15m at most"),
    ("--dir /dev/null/a", 1, "--dir"),
    ("--policy regulated", 4, "require.reason"),
    ("--policy SHORT", 4, "add -d TIME"),
])
def test_a_refusal_comes_before_the_jvm_is_touched(jdiag, words, status, cause):
    short = policy_file(jdiag, {"limits": {"duration": "1m"}})
    words = words.replace("SHORT", str(short)).split()
    assert cause in jdiag.run("watch", 2**31 - 1, *words, status=status).stderr
