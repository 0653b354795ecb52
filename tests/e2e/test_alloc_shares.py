"""The shares in an allocation profile, against the bytes that the workload has counted."""

import pytest
from pytest import approx

from support.folded import Folded

SOURCE = "sampling/Allocations.java"

# Threads, bytes of small objects, size of the large one, pause in microseconds, rounds; options.
# Each gives about 2,000 samples, so that the sampling error of a share is about one point.
MIXES = {
    "large-near-tlab": ((12, 128_000, 400_000, 20_000, 250), ["-XX:+UseG1GC"]),
    "serial": ((12, 128_000, 400_000, 20_000, 250), ["-XX:+UseSerialGC"]),
    "two-threads": ((2, 500_000, 60_000, 2_000, 2_500), ["-XX:+UseParallelGC"]),
    "humongous": ((4, 2_000_000, 700_000, 25_000, 200), ["-XX:+UseG1GC"]),
    "many-threads": ((300, 20_000, 30_000, 30_000, 200), ["-XX:+UseG1GC"]),
    "zgc": ((12, 128_000, 100_000, 10_000, 600),
            ["-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC"]),
}


def start(jvms, jdk, arguments, options=()):
    return jvms.start(SOURCE, *arguments, jdk=jdk, options=["-Xmx256m", *options])


def capture_work(jdiag, jvm):
    return jdiag.capture_during(jvm.pid, jvm.work, "--alloc", "--cpu", "--dumps", 0)


def share_and_total(capture, jvm):
    """The error of the small objects' share, and the profile's bytes as a part of the true ones."""
    alloc, true = capture.folded("alloc"), jvm.figures()
    small, large = alloc.under("Allocations.small"), alloc.under("Allocations.large")
    total = true["small"] + true["large"]
    return small / (small + large) - true["small"] / total, (small + large) / total


def check_mix(jdiag, jvms, jdk, mix):
    jvm = start(jvms, jdk, *MIXES[mix])
    error, total = share_and_total(capture_work(jdiag, jvm), jvm)
    assert abs(error) < 0.05 and total == approx(1, abs=0.05)


@pytest.mark.min_jdk(11)
@pytest.mark.every_jdk
@pytest.mark.jvmti
def test_shares_are_within_five_points(jdiag, jvms, jdk):
    check_mix(jdiag, jvms, jdk, "large-near-tlab")


@pytest.mark.thorough
@pytest.mark.min_jdk(17)
@pytest.mark.every_jdk
@pytest.mark.jvmti
@pytest.mark.parametrize("mix", list(MIXES)[1:])
def test_shares_are_within_five_points_in_other_mixes(jdiag, jvms, jdk, mix):
    check_mix(jdiag, jvms, jdk, mix)


@pytest.mark.min_jdk(11)
@pytest.mark.jvmti
def test_the_total_is_right_with_one_allocation_for_each_new_thread(jdiag, jvms, jdk):
    jvm = start(jvms, jdk, (1, 0, 400_000, 2_000, 1_000, "new-threads"))
    capture = capture_work(jdiag, jvm)
    assert share_and_total(capture, jvm)[1] == approx(1, abs=0.05)
    assert "a share may be wrong" not in capture.report().stdout


@pytest.mark.min_jdk(11)
@pytest.mark.jvmti
def test_a_bias_that_cannot_be_corrected_is_reported(jdiag, jvms, jdk):
    """New threads get the same random numbers, and so are sampled at the same point."""
    jvm = start(jvms, jdk, (1, 200_000, 400_000, 2_000, 700, "new-threads"))
    capture = capture_work(jdiag, jvm)
    margin = capture.json["target"]["alloc_bias_permille"] / 1000
    assert abs(share_and_total(capture, jvm)[0]) < margin + 0.05
    assert "a share may be wrong by up to" in " ".join(capture.report().stdout.split())


@pytest.mark.every_jdk
def test_shares_from_jfrs_tlab_events_are_corrected_and_have_a_margin(jdiag, jvms, jdk, tmp_path):
    """JDK 8 has only these events. Later JDKs write them when asked."""
    settings, recording = tmp_path / "tlab.jfc", tmp_path / "tlab.jfr"
    events = "".join(f'<event name="jdk.ObjectAllocation{name}">'
                     '<setting name="enabled">true</setting>'
                     '<setting name="stackTrace">true</setting></event>'
                     for name in ("InNewTLAB", "OutsideTLAB"))
    settings.write_text(f'<configuration version="2.0">{events}</configuration>')
    jvm = start(jvms, jdk, (2, 128_000, 400_000, 0, 2_000, "varied"), [
        "-Xms512m", "-Xmx512m", "-XX:+UseParallelGC", "-XX:-TieredCompilation",
        f"-XX:StartFlightRecording=settings={settings},filename={recording},dumponexit=true"])
    jvm.work()
    jvm.stop()
    text = jdiag.run("report", recording, "--format", "folded", "--profile", "alloc").stdout
    small, large = (Folded(text).under(f"Allocations.{name}") for name in ("small", "large"))
    margin = jdiag.run("report", recording, "--json").json["target"]["alloc_bias_permille"] / 1000
    assert small / (small + large) == approx(128 / 528, abs=0.12)
    assert margin > 0.12
