"""CPU profiles, checked against the kernel's clocks and the workload's known behaviour."""

import re
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from support import WORKLOADS, jdks, process

DUTIES = ("duty-10", "duty-30", "duty-60")

# With AsyncGetCallTrace on a deep stack, this rate costs many times the lowest budget.
HIGHEST_RATE = ("--cpu-interval", "1ms")
LOWEST_BUDGET_PERCENT = 0.1


def wait_until_timed(jvm, names):
    """The agent creates its timers one by one. A thread's earlier CPU time is not sampled."""
    def have_timers():
        timed = re.findall(r"^notify: signal/tid\.(\d+)$",
                           Path(f"/proc/{jvm.pid}/timers").read_text(), re.M)
        threads = process.threads(jvm.pid)
        return set(names) <= {threads.get(int(tid)) for tid in timed}
    process.wait_until(have_timers, f"the timers of {names}")


def measured(jdiag, jvm, *options, threads=DUTIES):
    """A capture of the JVM's work, and the CPU time that the kernel gave each thread for it."""
    used = {}

    def work():
        wait_until_timed(jvm, threads)
        before = process.cpu_ns(jvm.pid)
        jvm.work()
        used.update(process.cpu_ns(jvm.pid) - before)
    return jdiag.capture_during(jvm.pid, work, "--cpu", "--dumps", 0, *options), used


@pytest.fixture
def agct_jdk():
    safe = [jdk for jdk in jdks.all_jdks() if not jdk.is_unsafe_for_agct]
    modern = [jdk for jdk in safe if jdk.major >= 17]
    return (modern or safe or pytest.skip("AsyncGetCallTrace can abort every JDK here"))[0]


def check_duties(capture, used):
    cpu = capture.by_thread("cpu")
    for name in DUTIES:
        assert cpu.by_root()[f"[{name}]"] == approx(used[name], rel=0.05), name
    assert cpu.under("[duty-", "Known.burn") > 0.7 * cpu.under("[duty-")


@pytest.mark.every_jdk
def test_each_threads_total_is_the_kernels(jdiag, jvms, jdk):
    """A process-wide timer would spread its signals unevenly over threads of different duty."""
    check_duties(*measured(jdiag, jvms.known("duty", jdk=jdk)))


def test_totals_are_true_at_an_interval_below_the_kernels_tick(jdiag, jvms):
    check_duties(*measured(jdiag, jvms.known("duty"), "--cpu-interval", "1ms"))


@pytest.mark.jvmti
def test_the_safepoint_engine_has_true_totals_and_says_that_it_is_biased(jdiag, jvms):
    capture, used = measured(jdiag, jvms.known("duty"), "--engine", "safepoint")
    assert capture.json["profiles"]["cpu"]["engine"] == "safepoint"
    assert "biased" in capture.outcome("agent")["message"]
    cpu = capture.by_thread("cpu").by_root()
    for name in DUTIES:
        assert cpu[f"[{name}]"] == approx(used[name], rel=0.05), name


@pytest.mark.every_jdk
@pytest.mark.jvmti
def test_agct_is_used_only_if_asked_for_and_where_it_cannot_abort_the_jvm(jdiag, jvms, jdk):
    aborts = jdk.is_unsafe_for_agct
    pid = jvms.known("deep", 1, jdk=jdk).pid
    assert jdiag.capture(pid, "--cpu", "500ms").json["profiles"]["cpu"]["engine"] == "copy"
    capture = jdiag.capture(pid, "--cpu", "500ms", "--engine", "agct", status=3 if aborts else 0)
    assert capture.folded("cpu").under("Known.descendAndBurn") > 0
    assert capture.json["profiles"]["cpu"]["engine"] == ("copy" if aborts else "agct")
    if aborts:
        assert "AsyncGetCallTrace is not used" in capture.outcome("agent")["message"]
        assert "the engine is copy" in " ".join(capture.report().stdout.split())


def test_agct_has_true_totals_too(jdiag, jvms, agct_jdk):
    check_duties(*measured(jdiag, jvms.known("duty", jdk=agct_jdk), "--engine", "agct"))


def test_time_in_a_stub_is_not_lost(jdiag, jvms):
    """Stacks fail most in stubs, so dropping failures would hide a thread that copies arrays."""
    capture, used = measured(jdiag, jvms.known("copy"), threads=["copying"])
    cpu = capture.by_thread("cpu", "--thread", "copying")
    assert cpu.total == approx(used["copying"], rel=0.05)
    assert cpu.under("Known.copy") + cpu.under("[broken: ") > 0.95 * cpu.total


@pytest.mark.thorough
def test_failed_samples_are_kept_with_their_reason_and_counted(jdiag, jvms):
    jvm = jvms.start("sampling/Stress.java", options=["-Xmx256m"])
    for _ in range(30):  # a walk fails about once in some thousand samples
        capture = jdiag.capture(jvm.pid, "--cpu", "2s", "--cpu-interval", "1ms")
        counts = capture.folded("cpu", "--value", "samples")
        summary = capture.json["profiles"]["cpu"]
        assert (counts.total, counts.under("[broken: ")) == (summary["samples"], summary["broken"])
        if any(re.fullmatch(r"\[broken: .+\]", stack[0]) and stack[1:] for stack in counts.stacks):
            return
    pytest.fail("no broken stack kept its frames")


def test_compiler_and_collector_threads_have_demangled_stacks(jdiag, jvms, jdk):
    jvm = jvms.start("sampling/Stress.java", jdk=jdk, options=["-XX:+UseParallelGC", "-Xmx256m"])
    cpu = jdiag.capture(jvm.pid, "--cpu", "2s", "--cpu-interval", "2ms",
                        "--no-redact").by_thread("cpu")
    assert cpu.under("CompilerThre", "CompileBroker::compiler_thread_loop") > 0
    assert cpu.under("GC ", "::") > 0
    assert not [frame for stack in cpu.stacks for frame in stack if frame.startswith("_Z")]
    jvm.stop()

    serial = jvms.start("targets/Fragile.java", "collecting", jdk=jdk,
                        options=["-XX:+UseSerialGC"])
    cpu = jdiag.capture(serial.pid, "--cpu", "2s", "--dumps", 0, "--no-redact").by_thread("cpu")
    assert cpu.under("[VM Thread]", "VMThread::") > 0


def test_frames_have_their_file_and_line(jdiag, jvms, pprof):
    source = (WORKLOADS / "sampling" / "Known.java").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if "// the hot line" in text)
    options = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]
    capture = jdiag.capture(jvms.known("deep", 1, options=options).pid, "--cpu", "1s")
    top = subprocess.run([pprof, "-top", "-lines", capture.extract() / "cpu.pb.gz"],
                         capture_output=True, text=True, check=True).stdout
    assert re.search(r"cum%\n.*% +(.*)", top)[1] == f"Known.mix Known.java:{line}", top


def test_threads_have_the_whole_name_that_they_had_at_the_time(jdiag, jvms, jdk):
    """The kernel's names are cut at 15 bytes, and a thread can be renamed."""
    jvm = jvms.known("names", jdk=jdk)
    cpu = jdiag.capture_during(jvm.pid, jvm.work, "--cpu").by_thread("cpu")
    for name, task in (("a-name-longer-than-the-kernel's-1", "firstTask"),
                       ("a-name-longer-than-the-kernel's-2", "secondTask"),
                       ("on-first-task", "firstTask"), ("on-second-task", "secondTask"),
                       ("gone-before-the-end", "firstTask")):
        assert cpu.under(f"[{name}]") == approx(300e6, rel=0.25), name
        assert cpu.under(f"[{name}]", task) > 0.7 * cpu.under(f"[{name}]", "Task"), name


def check_names_in_unloaded_classes(jdiag, jvm, *flags):
    capture = jdiag.capture_during(jvm.pid, jvm.work, "--cpu", "--cpu-interval", "4ms", *flags)
    cpu = capture.folded("cpu")
    assert jvm.figures()["unloaded"] >= 50
    assert cpu.under("Known.burn") > 1e9
    assert cpu.under("Known$Payload.applyAsLong", "Known.burn") >= 0.95 * cpu.under("Known.burn")


def test_samples_in_unloaded_classes_keep_their_names(jdiag, jvms, jdk):
    """Names that are looked up only at the end are gone by then, or crash the JVM."""
    check_names_in_unloaded_classes(jdiag, jvms.known("unload", jdk=jdk))


def test_unloaded_classes_keep_their_names_past_the_limit_of_method_ids(jdiag, jvms, agct_jdk):
    jvm = jvms.known("unload", 21_000, jdk=agct_jdk)
    check_names_in_unloaded_classes(jdiag, jvm, "--engine", "agct")


def capture_deep_stack(jdiag, jvm, engine, cpu_percent, cpu_ns):
    """Samples the "deep" thread for `cpu_ns` of its CPU time, and checks the profile's total."""
    def used():
        return process.cpu_ns(jvm.pid)["deep"]

    def work():
        wait_until_timed(jvm, ["deep"])
        until = used() + cpu_ns
        process.wait_until(lambda: used() > until, "the thread's CPU time")

    before = used()
    capture = jdiag.capture_during(jvm.pid, work, "--cpu", *HIGHEST_RATE, "--engine", engine,
                                   "--policy", jdiag.policy(cpu_percent=cpu_percent))
    assert 0.95 * cpu_ns < capture.by_thread("cpu").under("[deep]") < 1.05 * (used() - before)
    return capture.json


@pytest.mark.alone
def test_the_governor_lowers_the_rate_and_keeps_the_total(jdiag, jvms, agct_jdk):
    """Each change of rate adds an error of up to one interval, 64 ms, so it samples for 4 s."""
    jvm = jvms.known("deep", 1500, jdk=agct_jdk)
    free = capture_deep_stack(jdiag, jvm, "agct", 100, 4e9)
    governed = capture_deep_stack(jdiag, jvm, "agct", LOWEST_BUDGET_PERCENT, 4e9)
    assert governed["profiles"]["cpu"]["samples"] < free["profiles"]["cpu"]["samples"] / 2
    assert governed["cost"]["sampling_cpu_ns"] < free["cost"]["sampling_cpu_ns"]


@pytest.mark.alone
def test_the_copy_engine_keeps_the_total_at_the_lowest_budget(jdiag, jvms):
    """Copying can fit in this budget. tests/unit/test_governor.c tests when the rate changes."""
    capture_deep_stack(jdiag, jvms.known("deep", 1500), "copy", LOWEST_BUDGET_PERCENT, 4e9)


@pytest.mark.alone
def test_a_lowered_rate_is_reported(jdiag, jvms, agct_jdk):
    jvm = jvms.known("deep", 1500, jdk=agct_jdk)
    capture = jdiag.capture(jvm.pid, "--cpu", "1s", *HIGHEST_RATE, "--engine", "agct",
                            "--policy", jdiag.policy(cpu_percent=LOWEST_BUDGET_PERCENT))
    assert "to stay within the CPU budget" in capture.outcome("cpu")["message"]
