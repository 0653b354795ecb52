"""Healthy JVMs that would be harmed by what jdiag could ask of them."""

import os
import random
import re
import select
import signal
import socket
import time

import pytest

from support import jdks, native, process

FRAGILE = "targets/Fragile.java"
DIES_OF_OOM = "-XX:+ExitOnOutOfMemoryError"
DUMP_OPERATIONS = r"PrintThreads|ThreadDump|FindDeadlocks|StackTraces"


@pytest.fixture(scope="module")
def callbacks(tmp_path_factory):
    return native.library("callbacks", tmp_path_factory.mktemp("library"))


def assert_passes_a_safepoint(jvm):
    count = len(re.findall("^PASSED|^LONGEST", jvm.output(), re.M)) + 1
    jvm.send("safepoint")
    jvm.wait_for(f"^PASSED {count}$", 30)


def start_deep(jvms, jdk, threads, frames=300):
    log = (["-XX:+PrintSafepointStatistics", "-XX:PrintSafepointStatisticsCount=1"]
           if jdk.major == 8 else ["-Xlog:safepoint"])
    return jvms.start(FRAGILE, "deep", threads, frames, jdk=jdk, options=["-Xmx64m", *log])


@pytest.mark.every_jdk
def test_a_capture_of_many_deep_threads_adds_no_pause_and_little_memory(jdiag, jvms, jdk):
    jvm = start_deep(jvms, jdk, 3000)
    peak_kib = process.status_number(jvm.pid, "VmHWM")
    capture = jdiag.capture(jvm.pid, "-d", "3s")
    assert process.status_number(jvm.pid, "VmHWM") - peak_kib < 8 << 10
    assert not re.search(DUMP_OPERATIONS, jvm.output())
    assert len(capture.json["dumps"]) == 3
    text = capture.report("--format", "threads").stdout
    assert text.count("Fragile.descend(") == 3 * 3000 * 301


@pytest.mark.every_jdk
def test_threaddump_asks_only_for_a_small_dump_or_if_the_user_insists(jdiag, jvms, jdk):
    jvm = start_deep(jvms, jdk, 400)
    result = jdiag.run("threaddump", jvm.pid)
    assert "read from outside: the JVM would have paused for about" in result.stderr
    assert result.stdout.count("Fragile.descend(") == 400 * 301

    strict = jdiag.run("threaddump", jvm.pid, "--attach", "--policy", jdiag.policy(pause="10ms"),
                       status=3)
    assert "more than the pause budget" in " ".join(strict.stderr.split())
    assert strict.stdout.count("Fragile.descend(") == 400 * 301
    assert not re.search(DUMP_OPERATIONS, jvm.output())

    assert "JNI global ref" in jdiag.run("threaddump", jvm.pid, "--attach").stdout
    jvm.wait_for(DUMP_OPERATIONS)
    assert "JNI global ref" in jdiag.run("threaddump", jvms.target("idle", jdk=jdk).pid).stdout


def waits_to_send(pid):
    return any("sock_alloc_send" in process.thread_file(pid, tid, "wchan")
               for tid, name in process.threads(pid).items() if not name.startswith("deep"))


@pytest.mark.min_jdk(25)
def test_the_jvm_goes_on_while_its_dump_is_not_read(jdiag, jvms, jdk):
    """From JDK 25 a reply is sent from inside the safepoint, unless the request says otherwise."""
    jvm = start_deep(jvms, jdk, 600)
    if process.thread_file(jvm.pid, jvm.pid, "wchan") in ("", "0"):
        pytest.skip("the kernel does not say where a thread waits")
    for _ in range(20):
        dumping = jdiag.start("threaddump", jvm.pid, "--locks", "--json")
        while dumping.poll() is None and not waits_to_send(jvm.pid):
            dumping.send_signal(signal.SIGCONT)
            time.sleep(0.002)
            dumping.send_signal(signal.SIGSTOP)
            time.sleep(0.02)
        if dumping.poll() is None:
            assert_passes_a_safepoint(jvm)
            return
    pytest.fail("the JVM was never seen to wait for jdiag")


@pytest.mark.every_jdk
def test_the_jvm_goes_on_wherever_jdiag_is_stopped_or_killed(jdiag, jvms, jdk):
    jvm = start_deep(jvms, jdk, 200)
    chance = random.Random(jdk.major)
    for _ in range(6):
        command = chance.choice([["attach", "-d", "400ms"], ["threaddump"]])
        running = jdiag.start(command[0], jvm.pid, *command[1:], start_new_session=True)
        time.sleep(chance.uniform(0, 0.5 if command[0] == "attach" else 0.1))
        os.killpg(running.pid, chance.choice([signal.SIGSTOP, signal.SIGKILL]))
        assert_passes_a_safepoint(jvm)
        os.killpg(running.pid, signal.SIGKILL)
        running.communicate()
        process.wait_until_detached(jvm.pid)


@pytest.mark.min_jdk(21)
@pytest.mark.parametrize("kind", ["pipe", "socket", "terminal"])
def test_no_agent_is_loaded_while_standard_error_is_full(jdiag, jvms, jdk, kind):
    """The JDK's warning about the agent would wait there, and the next safepoint for it."""
    pair = {"pipe": os.pipe, "terminal": os.openpty,
            "socket": lambda: [end.detach() for end in socket.socketpair()]}
    unread, log = pair[kind]()
    try:
        jvm = jvms.start(FRAGILE, "stuck-log", jdk=jdk, stderr=log)
        process.wait_until(lambda: not select.select([], [log], [], 0.3)[1], "a full log")
        capture = jdiag.capture(jvm.pid, "-d", "1s", status=None)
        assert_passes_a_safepoint(jvm)
        assert "standard error is not being read" in capture.outcome("agent")["message"]
        assert capture.folded("wall").under("FileOutputStream.write") > 0
        assert "standard error is not being read" in " ".join(
            jdiag.run("doctor", jvm.pid, status=None).stdout.split())
    finally:
        os.close(unread)
        os.close(log)


@pytest.mark.every_jdk
def test_jfr_is_not_started_in_a_jvm_that_is_short_of_metaspace(jdiag, jvms, jdk):
    closed = ["-XX:-EnableDynamicAgentLoading"] if jdk.major > 8 else []
    jvm = jvms.start(FRAGILE, "metaspace", 2, jdk=jdk,
                     options=["-XX:MaxMetaspaceSize=24m", DIES_OF_OOM, *closed])
    for options in (["-d", "500ms"], ["--alloc", "500ms"]):
        jdiag.capture(jvm.pid, *options, status=None)
    capture = jdiag.capture(jvm.pid, "--jfr", "1s", status=3)
    assert re.search(r"has [0-2] MiB of metaspace left", capture.outcome("jfr")["message"])
    assert_passes_a_safepoint(jvm)


@pytest.mark.every_jdk
def test_jfr_is_started_where_limited_metaspace_has_room(jdiag, jvms, jdk):
    jvm = jvms.start(FRAGILE, "metaspace", 17, jdk=jdk,
                     options=["-XX:MaxMetaspaceSize=48m", DIES_OF_OOM])
    assert jdiag.capture(jvm.pid, "--jfr", "500ms").outcome("jfr")["status"] == "ok"
    assert_passes_a_safepoint(jvm)


def test_jfr_is_not_started_in_a_jvm_that_is_short_of_heap(jdiag, jvms, jdk):
    jvm = jvms.start(FRAGILE, "heap", 12000, jdk=jdk,
                     options=["-Xms64m", "-Xmx64m", "-XX:+UseParallelGC", DIES_OF_OOM])
    assert "heap" in jdiag.capture(jvm.pid, "--jfr", "1s", status=3).outcome("jfr")["message"]
    assert jvm.is_alive() and not any("JFR" in name for name in process.threads(jvm.pid).values())


def test_jvmtis_events_are_kept_from_builds_that_they_corrupt(jdiag, jvms, callbacks):
    unsafe = [jdk for jdk in jdks.all_jdks() if jdk.is_unsafe_for_jvmti]
    if not unsafe:
        pytest.skip("no JDK from 19 to 21.0.1")
    jvm = jvms.start(FRAGILE, "callbacks", callbacks, jdk=unsafe[-1])
    for _ in range(3):
        capture = jdiag.capture(jvm.pid, "-d", "1s")
        assert capture.json["profiles"]["wall"]["engine"] == "copy"
        assert "JDK-8319935" in capture.outcome("alloc")["message"]
        assert capture.json["profiles"]["lock"]["engine"] == "outside"
    named = jdiag.capture(jvm.pid, "--alloc", "300ms", status=3)
    assert named.outcome("alloc")["status"] == "failed"
    assert "JDK-8319935" in jdiag.run("doctor", jvm.pid).stdout
    assert_passes_a_safepoint(jvm)


@pytest.mark.min_jdk(21)
@pytest.mark.every_jdk
@pytest.mark.jvmti
def test_no_jvmti_environment_is_made_while_native_threads_attach(jdiag, jvms, jdk, callbacks):
    jvm = jvms.start(FRAGILE, "attaching", callbacks, jdk=jdk, options=["-Xlog:safepoint"])
    for profiles in ([], ["--alloc"]):
        capture = jdiag.capture(jvm.pid, *profiles, "-d", "4s", "--dumps", 0, status=None)
        assert "a native thread is just attaching" in capture.outcome("alloc")["message"]
    assert jvm.is_alive() and "NotifyJvmti" not in jvm.output()


@pytest.mark.min_jdk(21)
@pytest.mark.jvmti
def test_neither_native_code_nor_new_threads_alone_rule_out_jvmti(jdiag, jvms, jdk, callbacks):
    for jvm in (jvms.start(FRAGILE, "small-stack", callbacks, jdk=jdk),
                jvms.target("thread-churn", jdk=jdk)):
        assert jdiag.capture(jvm.pid, "-d", "300ms").json["profiles"]["alloc"]["engine"] == "jvmti"


def test_a_native_thread_with_little_stack_left_gets_no_signal(jdiag, jvms, jdk, callbacks):
    jvm = jvms.start(FRAGILE, "small-stack", callbacks, jdk=jdk)
    assert jdiag.capture(jvm.pid, "-d", "1s").folded("cpu").total > 0
    assert_passes_a_safepoint(jvm)


@pytest.mark.every_jdk
def test_locks_that_change_hands_while_they_are_read_are_no_deadlock(jdiag, jvms, jdk):
    jvm = jvms.start(FRAGILE, "handovers", jdk=jdk)
    text = jdiag.run("threaddump", jvm.pid, "--outside", "--count", 25, "--every", "100ms").stdout
    assert text.count("waiting to lock") > 0 and text.count("parking to wait for") > 25
    assert "deadlock" not in text
    again = jdiag.run("report", "-", "--json", input=text.encode()).json
    assert not any(dump["deadlocks"] for dump in again["dumps"])


@pytest.mark.every_jdk
def test_dumps_that_are_read_during_full_collections_are_whole(jdiag, jvms, jdk):
    jvm = jvms.start(FRAGILE, "collecting", jdk=jdk, options=["-XX:+UseSerialGC"])
    capture = jdiag.capture(jvm.pid, "--wall", "1s", "--dumps", 5, "--no-agent", status=None)
    text = capture.report("--format", "threads").stdout
    assert text.count("Fragile.main(") == text.count("$FinalizerThread.run(") == 5


@pytest.mark.every_jdk
@pytest.mark.parametrize("profiles", [[], ["--lock"]], ids=["all", "lock"])
def test_without_the_right_to_trace_the_agents_samples_complete_the_dumps(node, jdk, profiles):
    jvm = node.java(FRAGILE, "running-holder", options=["-Xlog:safepoint"] * (jdk.major > 8))
    node.jdiag("attach", jvm.pid, *profiles, "-d", "1s", "--plaintext", "-o", "/work/dumps.tar",
               within=node.hide_memory(jvm))
    text = node.run("/tool/jdiag", "report", "/work/dumps.tar", "--format", "threads")
    holders = [entry for entry in text.split("\n\n") if "Fragile.compute(" in entry]
    assert len(holders) == 3 and all("- locked" in entry for entry in holders)
    assert text.count("waiting to lock") == 3 * 3
    assert not re.search(DUMP_OPERATIONS, jvm.output())


def test_without_its_memory_a_jvm_is_asked_for_a_dump_only_within_the_budget(node):
    jvm = node.java(FRAGILE, "deep", 400, 10, options=["-Xlog:safepoint"])
    blind = node.hide_memory(jvm)
    node.write("/work/policy.json", '{"budgets": {"pause": "100ms"}}')
    refused = node.jdiag("threaddump", jvm.pid, "--policy", "/work/policy.json", within=blind,
                         status=3)
    assert "more than the pause budget" in " ".join(refused.stderr.split())
    assert "--attach" in refused.stderr and not re.search(DUMP_OPERATIONS, jvm.output())
    for options in ([], ["--policy", "/work/policy.json", "--attach"]):
        asked = node.jdiag("threaddump", jvm.pid, *options, within=blind)
        assert asked.stdout.count("Fragile.descend(") == 400 * 11


@pytest.mark.min_jdk(21)
def test_without_jvmti_new_threads_are_found_among_thousands(jdiag, jvms, jdk):
    capture = jdiag.capture(jvms.start(FRAGILE, "jobs", 2000, jdk=jdk).pid, "--wall", "4s",
                            "--dumps", 0)
    assert capture.folded("wall").under("Fragile.lambda$runJob") > 2e9
    assert capture.folded("threads").total >= 10  # starts and ends


@pytest.mark.min_jdk(21)
@pytest.mark.every_jdk
def test_virtual_threads_are_sampled_without_jvmti_unless_a_profile_is_named(jdiag, jvms, jdk):
    """Its first environment stops the JVM once, to make every later switch notify JVMTI."""
    jvm = jvms.start("bench/Switches.java", jdk=jdk, options=["-Xlog:safepoint"], ready="^READY")
    capture = jdiag.capture(jvm.pid, "-d", "1500ms")
    assert "NotifyJvmti" not in jvm.output()
    assert capture.json["capture"]["level"] == "agent"
    cpu = capture.folded("cpu")
    assert cpu.under("VirtualThread") > 0 and cpu.under("[broken: ") < cpu.total / 2
    assert capture.folded("wall").under("Switches.main") > 1e9
    assert capture.json["profiles"]["lock"]["engine"] == "outside"
    assert capture.outcome("alloc")["status"] == "skipped"

    is_unsafe = jdk.is_unsafe_for_jvmti
    assert ("it shows which code allocates" in str(capture.outcome("alloc"))) != is_unsafe
    named = jdiag.capture(jvm.pid, "--alloc", "300ms", status=3 if is_unsafe else 0)
    assert ("alloc" in named.json["profiles"]) != is_unsafe
