"""Allocation and lock profiles, checked against the JVM's counters and the workload's clocks."""

import pytest
from pytest import approx

from support.jvms import SMALL_TLABS


@pytest.mark.min_jdk(11)
@pytest.mark.parametrize("kib", [1, 256, 1024])
@pytest.mark.jvmti
def test_allocated_bytes_are_the_jvms_own_count(jdiag, jvms, jdk, kib):
    """A sample's weight depends on the object's size against the interval, which is 512 KiB."""
    jvm = jvms.known("allocate", kib << 10, jdk=jdk, options=["-Xmx256m"])
    alloc = jdiag.capture_during(jvm.pid, jvm.work, "--alloc", "--cpu").by_thread("alloc")
    assert alloc.under("[allocating]", "Known.allocate", "byte[]") == approx(
        jvm.figures()["bytes"], rel=0.1)


@pytest.mark.min_jdk(17)
@pytest.mark.jvmti
def test_a_slow_allocator_gets_a_shorter_interval_and_the_right_total(jdiag, jvms, jdk):
    """Its first sample may come after 512 KB or several times that, so the margins are wide."""
    jvm = jvms.known("trickle", jdk=jdk, options=SMALL_TLABS)
    capture = jdiag.capture_during(jvm.pid, jvm.work, "--alloc", "--cpu")
    assert capture.json["profiles"]["alloc"]["samples"] > 60
    assert capture.folded("alloc").under("Known.trickle") == approx(jvm.figures()["bytes"], rel=0.5)


@pytest.mark.jvmti
def test_waits_are_summed_by_the_monitors_class(jdiag, jvms, jdk):
    """With one wait that began before the capture, and one that is still open at its end."""
    jvm = jvms.known("locks", jdk=jdk)
    capture = jdiag.capture_during(jvm.pid, jvm.work, "--lock", "--cpu")
    lock = capture.by_thread("lock")
    length = capture.json["profiles"]["lock"]["seconds"] * 1e9
    for name, waited in jvm.figures().items():
        assert lock.under("[waiter]", f"Known${name}") == approx(waited, rel=0.1), name
    assert lock.under("[stuck]", "Known$Earlier") == approx(length, rel=0.02)
    assert 0.5e9 < lock.under("[stuck]", "Known$Endless") <= length
    assert lock.under("[idle]") == lock.under("[holder]") == 0


def test_wait_time_is_true_in_a_storm_of_contention(jdiag, jvms, jdk):
    """There are too many waits to record them all, so the sampled waits get larger weights."""
    jvm = jvms.known("storm", jdk=jdk)
    capture = jdiag.capture_during(jvm.pid, jvm.work, "--lock", "--cpu")
    assert capture.folded("lock").under("Known$Crowded") == approx(
        sum(jvm.figures().values()), rel=0.15)


def test_the_end_of_a_thread_is_no_wait_for_a_lock(jdiag, jvms):
    """A thread that has ended locks its Thread object, for which `join` competes."""
    jvm = jvms.start("bench/Throughput.java", "threads")
    capture = jdiag.capture(jvm.pid, "--lock", "1s", "--cpu", "1s")
    assert capture.json["profiles"]["lock"]["broken"] <= 2  # one may end as the capture starts


def test_threads_that_live_for_less_than_a_wall_clock_round_are_seen_waiting(jdiag, jvms):
    jvm = jvms.known("young")
    capture = jdiag.capture_during(jvm.pid, jvm.work, "--wall", "--lock", "--dumps", 0)
    waited = capture.folded("lock").under("ReentrantLock.lock")
    assert waited == approx(jvm.figures()["waited"], rel=0.35)


@pytest.mark.min_jdk(21)
@pytest.mark.every_jdk
def test_virtual_threads_that_queue_for_a_monitor_count_once(jdiag, jvms, jdk):
    """Whether or not the monitor is fair to them, seven of the eight threads always wait."""
    jvm = jvms.start("verdict/Bare.java", "jostle", jdk=jdk, options=["-XX:ActiveProcessorCount=2"])
    capture = jdiag.capture(jvm.pid, "--lock", "2s")
    waiting = capture.folded("lock").under("Bare$Index.rebuild") / 2e9
    if jdk.major < 24:  # they pin, and there are two carriers
        assert 0.3 < waiting < 2.05
        return
    assert 5 < waiting < 8.05
    convoy = next(each for each in capture.json["findings"] if each["kind"] == "lock-convoy")
    assert 4 <= float(convoy["evidence"][0].split()[0]) <= 8


def start_virtual_waits(jvms, jdk):
    return jvms.start("sampling/VirtualWaits.java", jdk=jdk,
                      options=["-Djdk.virtualThreadScheduler.parallelism=20"])


@pytest.mark.min_jdk(21)
@pytest.mark.every_jdk
@pytest.mark.jvmti
def test_waits_of_virtual_threads_count_whenever_they_begin_and_end(jdiag, jvms, jdk):
    jvm = start_virtual_waits(jvms, jdk)
    capture = jdiag.capture_during(jvm.pid, jvm.work, "--lock", "--cpu")
    lock = capture.folded("lock")
    length = capture.json["profiles"]["lock"]["seconds"] * 1e9

    def each(method, *more):
        return lock.under(f"VirtualWaits.{method}", *more) / 4

    assert 2.45e9 < each("fresh", "VirtualWaits$Fresh") < 1.01 * length
    assert 2.45e9 < each("earlier", "VirtualWaits$Earlier") < 1.01 * length
    assert each("endless", "VirtualWaits$Endless") == approx(length, rel=0.02)
    assert each("latched") == each("notified") == 0
    assert each("parked") == approx(length, rel=0.02)


@pytest.mark.min_jdk(21)
@pytest.mark.every_jdk
def test_without_jvmti_waits_of_virtual_threads_are_sampled_and_count_once(jdiag, jvms, jdk):
    jvm = start_virtual_waits(jvms, jdk)
    capture = jdiag.capture(jvm.pid, "-d", "2s")
    assert capture.json["profiles"]["lock"]["engine"] == "outside"
    for method in ("earlier", "endless", "parked"):
        assert capture.folded("lock").under(f"VirtualWaits.{method}") / 4 == approx(2e9, rel=0.05)


@pytest.mark.min_jdk(25)
def test_waits_of_virtual_threads_need_no_agent(jdiag, jvms, jdk):
    jvm = start_virtual_waits(jvms, jdk)
    lock = jdiag.capture(jvm.pid, "--lock", "2s", "--no-agent").folded("lock")
    expected = {"earlier": 4, "endless": 4, "parked": 4, "notified": 0, "latched": 0}
    assert {method: lock.under(f"VirtualWaits.{method}") / 2e9 for method in expected} == approx(
        expected, rel=0.1)


def test_a_long_queue_has_the_true_wait_time_from_few_samples(jdiag, jvms):
    """Thousands of waits a second, and all are longer than those that are always sampled."""
    jvm = jvms.start("sampling/LongQueue.java")
    capture = jdiag.capture_during(jvm.pid, jvm.work, "--lock", "--cpu", "--dumps", 0)
    figures, profile = jvm.figures(), capture.json["profiles"]["lock"]
    assert capture.folded("lock").under("LongQueue$Queue") == approx(figures["waited"], rel=0.15)
    assert profile["samples"] < 1500 * profile["seconds"] and profile["samples"] < figures["waits"]
    assert "CPU budget" not in (capture.outcome("lock").get("message") or "")


@pytest.mark.min_jdk(11)
@pytest.mark.jvmti
def test_a_slow_leak_keeps_its_samples_while_those_of_garbage_are_skipped(jdiag, jvms, jdk):
    """At 512 KB there are 92 samples of the leak, and 9,200 of the garbage."""
    jvm = jvms.start("sampling/SlowLeak.java", jdk=jdk, options=["-Xmx256m"])
    capture = jdiag.capture_during(jvm.pid, jvm.work, "--alloc", "--live", "--cpu", "--dumps", 0)
    profiles = capture.json["profiles"]
    assert profiles["live"]["samples"] > 50
    assert profiles["alloc"]["samples"] < 600 * profiles["alloc"]["seconds"]
    assert capture.folded("live").under("SlowLeak.leak") == approx(jvm.figures()["kept"], rel=0.45)
    assert "CPU budget" not in (capture.outcome("alloc").get("message") or "")
