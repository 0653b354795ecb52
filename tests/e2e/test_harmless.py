"""Sampling does not change what the application does."""

import re
import subprocess
import time

import pytest

from support import native, process
from support.program import AGENT, HIGHEST_RATES

WAIT_MICROS = 100_000
KINDS = {"sleep", "read", "accept", "select", "poll", "spawn"}


def waits(jvm, label):
    """For each kind of wait: the shortest, the second longest, and how many went wrong."""
    jvm.send(label)
    jvm.wait_for(f"^DONE {label}$")
    return {kind: tuple(map(int, numbers)) for kind, *numbers
            in re.findall(rf"^WAITED {label} (\w+) (\d+) (\d+) (\d+)$", jvm.output(), re.M)}


@pytest.mark.alone
@pytest.mark.every_jdk
def test_timed_waits_end_neither_early_nor_late(jdiag, jvms, jdk, tmp_path):
    """A signal can fail an accept or a poll that is not retried, or make a wait start again."""
    jvm = jvms.start("sampling/Waits.java", native.library("natives", tmp_path), jdk=jdk)
    alone, sampled = waits(jvm, "alone"), {}
    capture = jdiag.capture_during(jvm.pid, lambda: sampled.update(waits(jvm, "sampled")),
                                   *HIGHEST_RATES, "--policy", jdiag.policy(cpu_percent=100))
    assert set(sampled) == KINDS
    wall = capture.by_thread("wall")
    for kind, (shortest, late, failures) in sampled.items():
        assert wall.under(f"[{kind}]") > 1e9, kind
        if kind == "poll":  # native code that does not try again: see Limits in docs/safety.md
            assert failures <= 2
        else:
            assert failures == 0, kind
            assert shortest >= WAIT_MICROS - 2000, kind  # older JDKs count in whole milliseconds
        assert late <= alone[kind][1] + WAIT_MICROS / 2, kind


def test_the_handler_never_enters_the_allocator(jdiag, jvms, jdk, tmp_path):
    """Thread-local storage can call malloc, which deadlocks if the signal interrupted malloc."""
    jvm = jvms.start("sampling/Mallocs.java", native.library("natives", tmp_path), jdk=jdk,
                     env={"LD_PRELOAD": str(native.library("strict_malloc", tmp_path))})
    capture = jdiag.capture_during(jvm.pid, jvm.work, *HIGHEST_RATES,
                                   "--policy", jdiag.policy(cpu_percent=100))
    assert jvm.is_alive()
    cpu = capture.folded("cpu", "--value", "samples")
    in_java_thread = cpu.under("Mallocs.allocateForEver", "enter")
    assert in_java_thread > 10
    assert cpu.under("allocate_for_ever", "enter") > in_java_thread


def test_cpu_sampling_needs_no_perf_events_and_no_descriptor_for_each_thread(jdiag, jvms, tmp_path):
    jvm = jvms.known("sleepers", 2000, launcher=[native.program("confine", tmp_path)])
    before = process.descriptors(jvm.pid)

    def work():
        process.wait_until(lambda: process.timers(jvm.pid) > 2000, "a timer for each thread")
        until = process.cpu_ns(jvm.pid)["running"] + 0.3e9
        process.wait_until(lambda: process.cpu_ns(jvm.pid)["running"] > until, "CPU time")
        assert process.descriptors(jvm.pid) < before + 10

    cpu = jdiag.capture_during(jvm.pid, work, "--cpu").by_thread("cpu")
    assert cpu.under("[running]", "Known.burn") > 0


@pytest.mark.thorough
def test_fifty_thousand_classes_stall_neither_the_jvm_nor_the_capture(jdiag, jvms, jdk):
    """Giving every method an id at once has held JVMs up for minutes."""
    jvm = jvms.known("classes", 50_000, jdk=jdk, options=["-Xms1g"])
    capture = jdiag.capture(jvm.pid, "--cpu", "2s", "--dumps", 0, "--engine", "agct", status=None,
                            timeout=2 + 5)
    jvm.work()
    assert capture.folded("cpu").under("Known.burn") > 0
    assert jvm.figures()["gap"] < 1e9


@pytest.mark.min_jdk(11)
def test_a_capture_discards_no_compiled_code(jdiag, jvms, jdk):
    """Some JVMTI capabilities and events make HotSpot deoptimise, and slow it long afterwards."""
    jvm = jvms.known("deep", 1, jdk=jdk)

    def optimised():
        code = subprocess.run([jdk.tool("jcmd"), str(jvm.pid), "Compiler.codelist"], text=True,
                              capture_output=True, timeout=60, check=True).stdout
        return set(re.findall(r"^(\d+) 4 0 Known\.mix\(", code, re.M))

    process.wait_until(optimised, "the hot method to be compiled")
    before = optimised()
    jdiag.capture(jvm.pid, "-d", "500ms")
    process.wait_until_detached(jvm.pid, seconds=1)
    assert optimised() >= before


def test_checked_jni_gives_no_warning(jdiag, jvms, jdk):
    jvm = jvms.target("busy,idle:100", jdk=jdk,
                      options=["-Xcheck:jni", "-XX:+DisableAttachMechanism", f"-agentpath:{AGENT}"])
    jdiag.capture(jvm.pid, "-d", "500ms", status=None)
    assert set(jvm.output().partition("READY")[2].split()) <= {"BEAT"}


@pytest.mark.min_jdk(26)
def test_a_jvm_that_exits_during_jvmti_events_is_not_held(jdiag, jvms, jdk):
    """JDK-8387045 would hold it for 60 s."""
    for _ in range(8):
        jvm = jvms.start("targets/Exiting.java", jdk=jdk, options=["-Xmx64m"])
        policy = jdiag.policy(cpu_percent=100)
        capture = jdiag.start("attach", jvm.pid, "--cpu", "10m", "--alloc", "10m", "--dumps", 0,
                              "--alloc-interval", "1k", "--walk", "never", "--policy", policy)
        process.wait_until_sampled(jvm.pid)
        time.sleep(0.5)
        jvm.process.stdin.close()
        assert jvm.process.wait(30) == 0
        jdiag.finish(capture, status=3)
