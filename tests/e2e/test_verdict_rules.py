"""The general rules, on a program with no library; and the options of the verdict."""

import json
import os
import signal

import pytest

SOURCE = "verdict/Bare.java"
TWO_CORES = sorted(os.sched_getaffinity(0))[:2]


def warnings(report):
    return [finding for finding in report["findings"] if finding["severity"] != "note"]


def only_warning(report):
    assert len(warnings(report)) == 1, report["findings"]
    return warnings(report)[0]


@pytest.mark.parametrize("mode, kind, cause", [
    ("workers", "slow-wait", "Bare.deliver"),
    ("loop", "event-loop-blocked", "Bare.resolve"),
    pytest.param("monitor", "lock-convoy", "Bare$Index.rebuild", marks=pytest.mark.alone),
    ("upgrade", "deadlock", "Bare.upgrade"),
    ("backlog", "thread-pool-saturation", "Bare.index"),
    pytest.param("churn", "allocation-churn", "Bare.scribble", marks=pytest.mark.alone),
])
def test_a_fault_is_found_without_knowing_any_library(jdiag, jvms, mode, kind, cause):
    finding = only_warning(jdiag.capture(jvms.start(SOURCE, mode).pid, "-d", "2500ms").json)
    assert (finding["kind"], finding["causes"][0]) == (kind, cause)
    assert finding["evidence"] and finding["next"]


def causes_by_kind(report):
    return {finding["kind"]: finding["causes"][0] for finding in warnings(report)}


@pytest.mark.alone
def test_a_slow_wait_does_not_hide_churn(jdiag, jvms):
    report = jdiag.capture(jvms.start(SOURCE, "workers", "churn").pid, "-d", "2500ms").json
    assert causes_by_kind(report) == {"slow-wait": "Bare.deliver",
                                      "allocation-churn": "Bare.scribble"}


@pytest.mark.min_jdk(21)
def test_a_convoy_does_not_hide_pinning(jdiag, jvms, jdk):
    jvm = jvms.start(SOURCE, "lock", "piped", jdk=jdk,
                     launcher=["taskset", "-c", ",".join(map(str, TWO_CORES))])
    assert causes_by_kind(jdiag.capture(jvm.pid, "-d", "1500ms").json) == {
        "lock-convoy": "Bare$Stock.recount", "virtual-thread-pinning": "Bare.overhear"}


@pytest.mark.alone
def test_what_another_finding_explains_is_not_said_to_be_absent(jdiag, jvms):
    report = jdiag.capture(jvms.start(SOURCE, "monitor").pid, "-d", "2s").json
    assert only_warning(report)["causes"][0] == "Bare$Index.rebuild"
    assert "hot code" not in report["verdict"]["not_seen"]


@pytest.mark.min_jdk(21)
@pytest.mark.every_jdk
@pytest.mark.parametrize("flags", [[], ["--no-agent"]], ids=["agent", "outside"])
def test_pinning_is_found_where_there_is_any(jdiag, jvms, jdk, flags):
    report = jdiag.capture(jvms.start(SOURCE, "pinned", jdk=jdk).pid, "-d", "1500ms", *flags).json
    assert [(finding["kind"], finding["causes"][0]) for finding in warnings(report)] == (
        [("virtual-thread-pinning", "Bare.guard")] if jdk.major < 24 else [])


@pytest.mark.min_jdk(21)
@pytest.mark.every_jdk
def test_virtual_threads_that_are_stuck_at_a_monitor_do_not_seem_to_run(jdiag, jvms, jdk):
    jvm = jvms.start("sampling/VirtualWaits.java", jdk=jdk, options=[
        "-XX:ActiveProcessorCount=2", "-Djdk.virtualThreadScheduler.parallelism=20"])
    findings = jdiag.capture(jvm.pid, "-d", "2s").json["findings"]
    assert "cpu-contention" not in [finding["kind"] for finding in findings]
    if jdk.major < 24:
        [pinning] = [each for each in findings if each["kind"] == "virtual-thread-pinning"]
        assert pinning["causes"][0] in ("VirtualWaits.earlier", "VirtualWaits.endless")


@pytest.mark.min_jdk(21)
@pytest.mark.parametrize("flags", [[], ["--no-agent"]], ids=["agent", "outside"])
def test_a_system_call_that_pins_is_named(jdiag, jvms, jdk, flags):
    jvm = jvms.start(SOURCE, "piped", jdk=jdk)
    capture = jdiag.capture(jvm.pid, "-d", "1500ms", "--dumps", 0, *flags)
    finding = only_warning(capture.json)
    assert (finding["kind"], finding["causes"][0]) == ("virtual-thread-pinning", "Bare.overhear")


def test_a_convoy_is_named_after_the_lock_with_the_most_waiting(jdiag, jvms):
    report = jdiag.capture(jvms.start(SOURCE, "two-locks").pid, "-d", "2500ms").json
    assert "Bare$Index" in warnings(report)[0]["title"]


def test_sleepers_and_idle_workers_are_not_work(jdiag, jvms):
    capture = jdiag.capture(jvms.start(SOURCE, "quiet").pid, "-d", "1500ms", "--fail-on", "warning")
    assert capture.json["findings"] == []
    assert capture.json["verdict"]["state"] == "idle"
    assert "lock convoy" in capture.json["verdict"]["not_seen"]
    assert "Bare.work" not in capture.report("--profile", "wall").stdout
    assert "Bare.work" in capture.report("--profile", "wall", "--idle").stdout


@pytest.mark.alone
@pytest.mark.parametrize("mode, cause, holder", [
    ("lock", "Bare$Stock.recount", "auditor-0"), ("monitor", "Bare$Index.rebuild", "builder-0")])
def test_the_holder_is_named_on_every_jdk(jdiag, jvms, jdk, mode, cause, holder):
    capture = jdiag.capture(jvms.start(SOURCE, mode, jdk=jdk).pid, "-d", "1s", "--no-redact",
                            "--dumps", 0)
    assert capture.by_thread("holder").share(f"[{holder}]") > 0.8
    assert only_warning(capture.json)["causes"][0] == cause


def test_the_holder_is_named_without_an_agent(jdiag, jvms):
    capture = jdiag.capture(jvms.start(SOURCE, "lock").pid, "-d", "1500ms", "--no-agent")
    assert only_warning(capture.json)["causes"][0] == "Bare$Stock.recount"


def test_the_summary_puts_the_holder_first_without_a_walk_of_the_heap(jdiag, jvms):
    jvm = jvms.start(SOURCE, "lock")
    summary = jdiag.run("threaddump", jvm.pid, "--count", 3, "--every", "200ms",
                        "--format", "summary", "--no-redact").stdout
    verdict, holders, rest = summary.partition("THREADS THAT OTHERS WAIT FOR\n")
    assert "Lock convoy on the ReentrantLock" in verdict and holders
    holder, clerks = rest.split("\n\n")[:2]
    assert holder.startswith('1 thread TIMED_WAITING "auditor-0"\n')
    assert "blocks 6 threads\n  no progress in 3 thread dumps\n" in holder
    assert "6 threads WAITING" in clerks and 'held by "auditor-0"' in clerks
    assert '8 threads WAITING "worker-0"' in rest.partition("IDLE THREADS")[2]


def test_the_summary_shows_who_uses_the_cpu(jdiag, jvms):
    summary = jdiag.run("threaddump", jvms.target("busy,idle:3").pid, "--count", 3,
                        "--every", "300ms", "--format", "summary").stdout
    assert summary.partition("THREADS BY CPU")[2].splitlines()[1].endswith("busy-0")
    working = summary.partition("WORKING THREADS")[2].partition("IDLE THREADS")[0]
    assert "Target.burn" in working and "no progress" not in working


@pytest.mark.min_jdk(11)
@pytest.mark.parametrize("collector", ["G1", "Serial"])
@pytest.mark.jvmti
def test_only_survivors_are_live_and_no_collection_is_forced(jdiag, jvms, jdk, collector):
    jvm = jvms.start(SOURCE, "garbage", jdk=jdk,
                     options=[f"-XX:+Use{collector}GC", "-Xmn40m", "-Xmx300m", "-Xlog:gc"])
    capture = jdiag.capture(jvm.pid, "--live", "--alloc", "-d", "1500ms",
                            "--alloc-interval", "128k")
    assert capture.folded("alloc").share("Bare.scribble") > 0.8
    assert capture.folded("live").share("Bare.hoard") > 0.9
    assert warnings(capture.json)[0]["kind"] in ("memory-leak", "allocation-churn")
    assert "Bare.hoard" in [finding["causes"][0] for finding in warnings(capture.json)]
    assert "Pause Young" in jvm.output() and "JvmtiEnv" not in jvm.output()


@pytest.mark.jvmti
def test_what_could_not_be_checked_is_said(jdiag, jvms):
    capture = jdiag.capture(jvms.start(SOURCE, "quiet").pid, "--live", "500ms", "--dumps", 0)
    unchecked = capture.json["verdict"]["not_checked"]
    assert unchecked["leak"] == "no garbage collection ran"
    assert unchecked["deadlock"] == "no thread dump"
    assert "leak (no garbage collection ran)" in " ".join(capture.report().stdout.split())


@pytest.mark.alone
def test_a_handful_of_samples_proves_nothing(jdiag, jvms):
    capture = jdiag.capture(jvms.target("busy").pid, "--cpu", "2s")
    assert only_warning(capture.json)["causes"][0] == "Target.burn"
    short_range = capture.report("--json", "--from", "1100ms", "--to", "1200ms").json
    assert warnings(short_range) == []


@pytest.mark.alone
@pytest.mark.parametrize("options, flags, caveat", [
    (["-XX:+UseSerialGC"], [], "a loop with no safepoint poll"),
    (["-XX:+UseG1GC"], [], "a method that is inlined here"),
    (["-XX:+UseG1GC"], ["--engine", "safepoint"], "from safepoints"),
    (["-XX:+UseSerialGC", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"], [], None),
], ids=["no-polls", "inlining", "safepoint-engine", "precise"])
def test_hot_code_says_when_its_line_may_be_wrong(jdiag, jvms, options, flags, caveat):
    jvm = jvms.start(SOURCE, "loop-then-call", options=options)
    finding = only_warning(jdiag.capture(jvm.pid, "--cpu", "--wall", "-d", "1500ms", *flags).json)
    caveats = [line for line in finding["evidence"] if "may belong" in line]
    assert finding["kind"] == "hot-code"
    if caveat:
        assert len(caveats) == 1 and caveat in caveats[0]
    else:
        assert not caveats and finding["causes"][0] == "Bare.checksum"


@pytest.mark.parametrize("mode, is_low", [("quiet", True), ("churn", False)])
@pytest.mark.jvmti
def test_a_report_says_when_allocation_may_be_undercounted(jdiag, jvms, mode, is_low):
    jvm = jvms.start(SOURCE, mode, options=["-Xmx32m"])
    capture = jdiag.capture(jvm.pid, "--alloc", "500ms" if is_low else "3s", "--dumps", 0)
    assert ("the totals may be too low" in capture.report().stdout) == is_low
    assert capture.json["verdict"]["may_undercount_allocation"] == is_low


def test_slow_safepoints_are_blamed_on_the_loop(jdiag, jvms):
    jvm = jvms.start(SOURCE, "safepoints", options=["-XX:+UseSerialGC"])
    first = jdiag.capture(jvm.pid, "-d", "3s", "--no-agent", "--dumps", 0).json["findings"][0]
    assert (first["kind"], first["causes"][0]) == ("safepoint-stall", "Bare.mix")


@pytest.mark.alone
def test_a_series_of_dumps_finds_a_jvm_that_only_collects(jdiag, jvms):
    jvm = jvms.start(SOURCE, "thrash", options=["-Xmx64m", "-XX:+UseSerialGC"])
    words = ["threaddump", jvm.pid, "--redact", "--format", "json"]
    assert "gc-pressure" in [finding["kind"] for finding in warnings(
        jdiag.run(*words, "--count", 2, "--every", "1500ms").json)]


def test_a_stopped_jvm_is_said_to_be_so_and_nothing_else(jdiag, jvms):
    jvm = jvms.target("busy:6")
    os.kill(jvm.pid, signal.SIGSTOP)
    try:
        report = jdiag.run("threaddump", jvm.pid, "--json").json
        assert only_warning(report)["kind"] == "stopped"
        assert report["verdict"]["not_checked"]["lock convoy"] == "the JVM is stopped"
    finally:
        os.kill(jvm.pid, signal.SIGCONT)


@pytest.fixture(scope="module")
def convoy(shared_jdiag, shared_jvms):
    jvm = shared_jvms.start(SOURCE, "lock")
    capture = shared_jdiag.capture(jvm.pid, "-d", "1500ms", "--fail-on", "critical", status=5)
    jvm.stop()
    return capture


def test_fail_on_sets_the_status_and_still_gives_the_result(convoy):
    assert "Lock convoy" in convoy.report("--fail-on", "warning", status=5).stdout
    convoy.report("--fail-on", "warning", "--thread", "worker-*")
    assert "warning" in convoy.report("--fail-on", "note", status=2).stderr


def test_the_verdict_fits_one_screen(convoy):
    lines = convoy.report().stdout.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 100
    assert lines[1].startswith("Waiting, not computing: CPU")


@pytest.mark.parametrize("save", [str.encode, lambda text: text.encode("utf-16"),
                                  lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_a_knowledge_file_can_say_what_is_a_library(convoy, tmp_path, save):
    path = tmp_path / "site.json"
    path.write_bytes(save(json.dumps({"Ours": {"library": ["Bare$Stock.re*"]}}, indent=2)))
    assert only_warning(convoy.report("--json", "--knowledge", path).json)["causes"][0] == (
        "Bare$Stock.count")


@pytest.mark.parametrize("text, words", [
    ("", "not valid JSON"), ("[]", "not a JSON object"), ('{"a": []}', "object of roles"),
    ('{"a": {"idel\\u001b": []}}', '"idel\\u001b" is not a role'),
    ('{"a": {"idle": "x"}}', "list of patterns"), ('{"a": {"idle": [1]}}', "not a pattern"),
    ('{"a": {"idle": ["%s"]}}' % ("x" * 257), "256 bytes"), (" " * 2**20 + "{}", "1 MiB"),
], ids=range(8))
def test_a_bad_knowledge_file_is_refused_before_the_jvm_is_touched(jdiag, text, words):
    (jdiag.folder / "site.json").write_text(text)
    result = jdiag.run("attach", os.getpid(), "--knowledge", "site.json", status=1)
    assert "knowledge file site.json" in result.stderr and words in result.stderr
