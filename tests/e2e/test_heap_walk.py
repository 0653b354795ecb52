"""The walk of a live heap: each kind of root under each collector, and heaps that move or stop."""

import os
import re
import signal
import subprocess
from collections import Counter

import pytest

from support import java_tools, process

COUNT = 20000  # of each class in Roots.java

COLLECTORS = {
    "G1": ["-XX:+UseG1GC"],
    "Parallel": ["-XX:+UseParallelGC"],
    "Serial-wide": ["-XX:+UseSerialGC", "-XX:-UseCompressedOops"],
    "ZGC": ["-XX:+UseZGC"],
    "Shenandoah": ["-XX:+UseShenandoahGC"],
    "compact": ["-XX:+UseCompactObjectHeaders"],
}

PATHS = {
    "Listed": "static Roots.LIST",
    "Twice": r"static Roots.INDEX;\[shared\];Roots.Index.by(Age;and .*byId|Id;and .*byAge)",
    "Cached": r"static Roots.CACHE;\[LRU map\]",
    "PerThread": r"\[thread-local\];static Roots.LOCAL",
    "OnStack": r"\[thread stacks\]",
    "Plugin": "static Roots.Plugin.INSTANCES",
}


def start(jvms, jdk, source, *arguments, options):
    options = ["-XX:+UnlockExperimentalVMOptions", *options]
    if subprocess.run([jdk.tool("java"), *options, "-version"], capture_output=True).returncode:
        pytest.skip(f"this JDK has no {options[1]}")
    return jvms.start(source, *arguments, jdk=jdk, options=options)


def walk(jdiag, jvm, *more, status=0):
    return jdiag.run("memory", jvm.pid, "-d", "100ms", "--walk", "once", "--no-redact", "--json",
                     "-o", "walk.tar", "--plaintext", *more, status=status)


def paths(jdiag, profile):
    """The weight of each path, whose last frame is what it keeps."""
    folded = jdiag.run("report", "walk.tar", "--profile", profile, "--format", "folded").stdout
    return {path: int(weight) for path, weight in re.findall(r"^(.*) (\d+)$", folded, re.M)}


def share_on(all_paths, kept, pattern):
    ours = {path: size for path, size in all_paths.items() if path.endswith(f"Roots${kept}")}
    assert sum(ours.values()) >= COUNT * 16 * 8, kept
    return sum(size for path, size in ours.items() if re.match(pattern, path)) / sum(ours.values())


@pytest.mark.every_jdk
@pytest.mark.parametrize("collector", COLLECTORS)
def test_each_kind_of_root_is_told_apart(jdiag, jvms, jdk, collector):
    """The heap must be at rest. ZGC would start a warm-up cycle once a tenth of it is used."""
    maximum = "-Xmx3g" if collector == "ZGC" else "-Xmx400m"
    jvm = start(jvms, jdk, "memory/Roots.java", 300, options=[*COLLECTORS[collector], maximum])
    walk(jdiag, jvm)
    heap = paths(jdiag, "retained")
    for kept, pattern in PATHS.items():
        assert share_on(heap, kept, pattern) > 0.99, kept
    assert share_on(heap, "Link", "static Roots.chain") > 0.99
    assert share_on(heap, "Finalizable", r"\[finalizer queue\]") > 0.99
    weak = {path: size for path, size in heap.items() if path.endswith("Roots$Weak")}
    assert all("[thread stacks]" in path or "Continuation.tail" in path for path in weak)
    assert sum(weak.values()) < COUNT  # a stack may have a stray word that points to one
    if jdk.major >= 21:
        assert share_on(heap, "OnVirtualStack", ".*Continuation.tail") > 0.99
    if collector != "Shenandoah":  # its System.gc() clears soft references
        assert share_on(heap, "Soft", r"\[soft references\]") > 0.99

    owners = paths(jdiag, "resources")
    buffers = {path: size for path, size in owners.items() if path.endswith("direct buffer")}
    assert max(buffers, key=buffers.get).startswith("static Roots.BUFFERS;")
    assert max(buffers.values()) == 50 * 100000


@pytest.mark.every_jdk
def test_a_histogram_from_outside_has_the_counts_that_the_jvm_has(jdiag, jvms, jdk):
    jvm = jvms.start("memory/Roots.java", 300, jdk=jdk, options=["-Xmx400m", "-XX:+UseSerialGC"])
    heap = jdiag.run("heapdump", jvm.pid, "--histogram", "--json").json["heap"]
    assert not heap["paused"] and not heap["collected"]
    assert not os.path.exists(f"/tmp/.java_pid{jvm.pid}")
    ours = {row["class"]: (row["instances"], row["bytes"]) for row in heap["classes"]}
    theirs = Counter()
    for count, size, name in re.findall(r"^ *\d+: +(\d+) +(\d+) +(\S+)",
                                        java_tools.jcmd(jvm, "GC.class_histogram"), re.M):
        theirs[name] += int(size)
        if re.fullmatch(r"Roots\$[A-Z]\w+", name) and int(count) >= COUNT:
            assert ours.get(name) == (int(count), int(size)), name
    assert theirs["Roots$Link"]
    assert sum(size for _, size in ours.values()) == pytest.approx(theirs.total(), rel=0.03)


@pytest.mark.parametrize("collector", ["G1", "Parallel", "ZGC", "Shenandoah"])
def test_a_walk_during_collections_is_right_or_says_that_it_is_an_estimate(
        jdiag, jvms, jdk, collector):
    jvm = start(jvms, jdk, "memory/Roots.java", 300, "busy",
                options=[*COLLECTORS[collector], "-Xmx150m"])
    result = walk(jdiag, jvm, status=None)
    assert result.status == (3 if "estimates" in result.stdout else 0)
    heap = paths(jdiag, "retained")
    assert max(heap, key=heap.get).startswith("static Roots.chain")
    if result.status == 0:
        assert share_on(heap, "Listed", PATHS["Listed"]) > 0.99


def test_a_stopped_jvm_is_walked_and_stays_stopped(jdiag, jvms):
    jvm = jvms.start("memory/Roots.java", 300, options=["-Xmx400m"])
    os.kill(jvm.pid, signal.SIGSTOP)
    try:
        process.wait_until(lambda: "T (stopped)" in process.thread_file(jvm.pid, jvm.pid, "status"),
                           "the JVM to stop")
        walk(jdiag, jvm)
        assert "T (stopped)" in process.thread_file(jvm.pid, jvm.pid, "status")
    finally:
        os.kill(jvm.pid, signal.SIGCONT)
    assert share_on(paths(jdiag, "retained"), "Listed", PATHS["Listed"]) > 0.99


def test_a_walk_that_runs_out_of_time_gives_lower_bounds(jdiag, jvms):
    jvm = jvms.start("memory/Roots.java", 300, options=["-Xmx400m"])
    assert "lower bounds" in walk(jdiag, jvm, "--walk-budget", "1ms", status=3).stdout
    assert 0 < sum(paths(jdiag, "retained").values()) < 10 * COUNT * 16 * 8


@pytest.mark.parametrize("collector", ["G1", "Serial-wide"])
def test_the_owner_is_named_in_a_jvm_that_does_little_but_collect(jdiag, jvms, collector):
    jvm = jvms.start("memory/NearOom.java", 300, 92, 3000,
                     options=[*COLLECTORS[collector], "-Xmx64m", "-verbose:gc"])
    jvm.wait_for(r"(?s)(Full.*){5}")
    walk(jdiag, jvm, status=None)
    heap = paths(jdiag, "retained")
    assert sum(size for path, size in heap.items() if "static NearOom.sessions" in path) > 50e6


def test_a_queue_that_is_being_consumed_keeps_its_backlog(jdiag, jvms):
    jvm = jvms.start("memory/Backlog.java", options=["-Xmx400m", "-Xmn200m", "-XX:+UseSerialGC"])
    result = jdiag.run("memory", jvm.pid, "-d", "100ms", "--walk", "once", "--json", status=None)
    largest = result.json["memory"]["retainers"][0]
    assert "Backlog.QUEUE" in largest["path"] and largest["objects"] > 0.9 * 400000
