"""What a collector does beside the application is no pause."""

import json
import re
import subprocess

import pytest

from support.process import wait_until

pytestmark = pytest.mark.min_jdk(17)


def start(jvms, jdk, collector, *options):
    flag = f"-XX:+Use{collector}GC"
    if subprocess.run([jdk.tool("java"), flag, "-version"], capture_output=True).returncode:
        pytest.skip(f"this JDK has no {collector}")
    cycles_always = ["-XX:-G1UseAdaptiveIHOP", "-XX:InitiatingHeapOccupancyPercent=10"]
    return jvms.start("verdict/Bare.java", "steady", jdk=jdk,
                      options=[flag, "-Xmx250m", "-Xlog:gc,safepoint", *cycles_always,
                               *options])


@pytest.mark.parametrize("collector", ["Shenandoah", "Z", "G1"])
def test_pauses_are_no_longer_or_more_than_the_jvms_own_log_has(jdiag, jvms, jdk, collector):
    jvm = start(jvms, jdk, collector)
    jvm.wait_for(r"GC\(\d+\) (Concurrent (Mark Cycle|cleanup)|\w+ Collection) .*(ms|\))")
    capture = jdiag.capture(jvm.pid, "--cpu", "1s", "--dumps", 0)
    logged_ns = [int(ns) for ns in re.findall(r"Safepoint .*Total: (\d+) ns", jvm.output())]
    series = json.loads((capture.extract() / "metrics.json").read_text())["series"]
    last = {row["name"]: row["values"][-1] for row in series}
    assert 0 < last["gc_time"] <= sum(logged_ns) * 1.1
    assert 0 < last["gc_count"] <= len(logged_ns) * (2 if collector == "G1" else 1) + 1


def test_shenandoahs_cycles_do_not_fire_the_gc_trigger(jdiag, jvms, jdk):
    jvm = start(jvms, jdk, "Shenandoah")
    watch = jdiag.start("watch", jvm.pid, "--when", "gc>10%:1s", "--when", "threads>1:4s",
                        "--tail", "0")
    wait_until(lambda: list(jdiag.folder.glob("jdiag-*")), "an artifact")
    watch.terminate()
    said = jdiag.finish(watch).stdout
    assert "threads>1" in said and "gc>" not in said
    assert "Concurrent marking" in jvm.output()


def test_the_collectors_threads_are_known_by_the_kernels_names(jdiag, jvms, jdk):
    """On JDK 26 that is "Shenand..eads#0", which redaction would hide."""
    jvm = start(jvms, jdk, "Shenandoah", "-XX:+UnlockDiagnosticVMOptions",
                "-XX:ShenandoahGCHeuristics=aggressive")  # one cycle after another
    capture = jdiag.capture(jvm.pid, "--cpu", "1500ms", "--dumps", 0)
    threads = capture.folded("cpu", "--by-thread")
    assert threads.share("[Shenandoah GC T") + threads.share("[ShenWorker#") > 0
