"""Wall-clock profiles account for all of every thread's time, and wake no sleeping thread."""

import pytest
from pytest import approx

from support import process

PLACES = {"sleeping": "Thread.sleep", "waiting": "Object.wait", "reading": "SourceChannelImpl.read",
          "parked-0": "LockSupport.park"}


def check_totals(jdiag, jvm, parked):
    capture = jdiag.capture(jvm.pid, "--wall", "2s", "--no-redact", "--dumps", 0)
    wall = capture.by_thread("wall")
    totals = wall.by_root()
    for name in (*PLACES, "running", "alternating", "main", "VM Thread",
                 *(f"parked-{index}" for index in range(parked))):
        assert totals[f"[{name}]"] == approx(2e9, rel=0.02), name
    for name, place in PLACES.items():
        assert wall.under(f"[{name}]", place) == approx(2e9, rel=0.02), name


def test_each_threads_total_is_the_captures_length(jdiag, jvms, jdk):
    check_totals(jdiag, jvms.known("sleepers", 10, jdk=jdk), 10)


@pytest.mark.parametrize("parked", [500, 5000])
def test_totals_hold_for_many_threads(jdiag, jvms, parked):
    """A sampler that visits only some threads in each round loses time as their number grows."""
    check_totals(jdiag, jvms.known("sleepers", parked), parked)


@pytest.mark.every_jdk
def test_threads_that_wake_after_a_long_sleep_are_charged_correctly(jdiag, jvms, jdk):
    """With this many threads, the agent reads idle threads' clocks only when one has run."""
    jvm = jvms.start("sampling/Wakers.java", 600, jdk=jdk)
    capture = jdiag.capture_during(jvm.pid, jvm.work, "--wall", "--no-redact", "--dumps", 0)
    wall, truth = capture.by_thread("wall"), jvm.figures()
    for name in ("twin-a", "twin-b", "reading", "computing"):
        place = "Wakers.compute" if name == "computing" else "Wakers.elsewhere"
        assert wall.under(f"[{name}]", place) == approx(truth[name], abs=0.25e9), name
    assert not process.timers(jvm.pid)


@pytest.mark.every_jdk
def test_sleeping_threads_are_not_woken(jdiag, jvms, jdk):
    jvm = jvms.known("sleepers", 1, jdk=jdk)
    ids = process.thread_ids(jvm.pid)
    process.wait_until(lambda: all("State:\tS" in process.thread_file(jvm.pid, ids[name], "status")
                                   for name in PLACES), "the threads to sleep")

    def switches():
        return {name: process.status_number(jvm.pid, "voluntary_ctxt_switches", ids[name])
                for name in PLACES}

    before = switches()
    capture = jdiag.capture(jvm.pid, "--wall", "1s", "--wall-interval", "5ms", "--no-redact")
    assert capture.by_thread("wall", "--value", "samples").under("[sleeping]") > 10
    assert switches() == before
