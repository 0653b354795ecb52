"""The agent's CPU samples of work that is shorter than a tick of the kernel.

A thread that must wait for a core gets it at a tick, and so avoids the next. These tests run alone.
"""

import json
import math

import pytest
from pytest import approx

from support import process

pytestmark = pytest.mark.alone

# At this interval no tick is left out, unless the kernel has over 250 of them a second.
AGENT = ("--cpu", "--cpu-interval", "4ms", "--engine", "copy", "--dumps", 0)

# Chance exceeds five standard deviations once in two million runs.
DEVIATIONS = 5

# The workload does not measure the reading of its clocks, nor the time of waking up. No tick hits
# that time, so it goes to the thread's samples.
UNMEASURED_SHARE = 0.1


def capture_requests(jdiag, jvm, threads, *flags):
    def work():
        process.wait_until(lambda: process.timers(jvm.pid) >= threads, "the timers")
        jvm.work()
    capture = jdiag.capture_during(jvm.pid, work, *AGENT, *flags)
    return capture.folded("cpu"), capture.folded("cpu", "--value", "samples"), jvm.figures()


def check_attribution(cpu, counts, true):
    assert cpu.share("[broken: ") < 0.05
    samples = counts.under("Bursts.request")
    noise = DEVIATIONS / math.sqrt(samples)
    attributed = cpu.under("Bursts.request") / (true["parse"] + true["render"])
    assert 1 - noise < attributed < 1 + noise + UNMEASURED_SHARE
    share = true["parse"] / (true["parse"] + true["render"])
    assert cpu.under("Bursts.parse") / cpu.under("Bursts.request") == approx(
        share, abs=DEVIATIONS * math.sqrt(share * (1 - share) / samples))


def test_short_requests_of_many_threads_have_stacks(jdiag, jvms, jdk):
    """Each thread uses about one interval in all, so its timer would seldom be noticed in time."""
    jvm = jvms.start("sampling/Bursts.java", "pool", 500, 3, jdk=jdk)
    check_attribution(*capture_requests(jdiag, jvm, 500))


@pytest.mark.jvmti
def test_threads_that_live_for_two_milliseconds_have_stacks(jdiag, jvms, jdk):
    """--lock makes the agent use JVMTI, without which it does not see such short threads."""
    jvm = jvms.start("sampling/Bursts.java", "thread-each", 4, 3, jdk=jdk)
    check_attribution(*capture_requests(jdiag, jvm, 4, "--lock"))


@pytest.mark.jvmti
def test_thousands_of_threads_a_second_keep_their_total(jdiag, jvms):
    """Only some of them get a timer, so there are fewer samples, each for several threads."""
    jvm = jvms.start("sampling/Bursts.java", "thread-storm", 1, 3)
    cpu, counts, true = capture_requests(jdiag, jvm, 1, "--lock")
    independent = counts.under("Bursts.request") / 3  # their weights differ eightfold
    assert cpu.under("Bursts.request") == approx(true["parse"] + true["render"],
                                                 rel=DEVIATIONS / math.sqrt(independent))


@pytest.mark.thorough
def test_with_enough_samples_the_ratio_of_two_methods_is_within_a_tenth(jdiag, jvms):
    jvm = jvms.start("sampling/Bursts.java", "pool", 3000, 30)
    cpu, counts, true = capture_requests(jdiag, jvm, 3000)
    assert cpu.under("Bursts.request") > 0.95 * (true["parse"] + true["render"])
    assert cpu.under("Bursts.parse") / cpu.under("Bursts.render") == approx(
        true["parse"] / true["render"], rel=0.1)
    check_attribution(cpu, counts, true)


def test_cpu_time_that_no_timer_could_sample_is_kept_and_explained(jdiag, jvms):
    """Threads inherit the blocked signal, so no tick gives a sample."""
    jvm = jvms.start("sampling/Bursts.java", "pool", 100, 1000,
                     launcher=["env", "--block-signal=STKFLT"])
    jvm.send("go")
    capture = jdiag.capture(jvm.pid, "-d", "3s", *AGENT)
    metrics = json.loads((capture.extract() / "metrics.json").read_text())["series"]
    (used,) = (series["values"] for series in metrics if series["name"] == "process_cpu")
    assert capture.folded("cpu").under("[broken: not sampled]") == approx(used[-1] - used[0],
                                                                          rel=0.25)
    assert "has no stack" in capture.outcome("cpu")["message"]
