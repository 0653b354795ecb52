"""Retained sizes, of a live heap and of its dump, against VisualVM and the JVM's own histogram."""

import re

import pytest

from support import java_tools

pytestmark = pytest.mark.skipif(not java_tools.VISUALVM.exists(), reason="install visualvm")

TOLERANCE = 0.02
SESSIONS = 30_000
REGISTRY, SMALL = ["Retained.REGISTRY", "Registry.open"], ["Retained.SMALL"]

# The safepoints that a JVM has without any tool: those of its collector and its compilers.
OWN_SAFEPOINTS = re.compile(r"G1|CGC_|Parallel|GenCollect|Serial|[XZ][A-Z]|Shenandoah|Cleanup|"
                            r"ICBufferFull|CollectForMetadata|Deoptimize|.*Bias")


def start(jvms, jdk, source, *arguments, options):
    options = ["-XX:+UnlockExperimentalVMOptions", "-XX:TieredStopAtLevel=1", *options]
    if not jdk.accepts(options):
        pytest.skip(f"{jdk} does not take {options[2:]}")
    log = ["-Xlog:safepoint,gc:file=safepoints.log"] if jdk.major > 8 else []
    return jvms.start(f"memory/{source}.java", 300, *arguments, jdk=jdk, options=[*options, *log])


def requested_pauses(jvm):
    log = (jvm.folder / "safepoints.log").read_text()
    names = re.findall(r'Safepoint "(\w+)"|safepoint region: (\w+)', log)
    return ({name for name in map("".join, names) if not OWN_SAFEPOINTS.match(name)}
            | set(re.findall(r"System\.gc|Diagnostic Command|Heap \w+ Initiated", log)))


def walk_and_dump(jdiag, jvm):
    """The `memory` of the live JVM and of its dump, and the dump."""
    live = jdiag.run("memory", jvm.pid, "--walk", "once", "-d", "500ms", "--json").json["memory"]
    has_log = jvm.jdk.major > 8
    assert not has_log or not requested_pauses(jvm)

    # With Shenandoah, a collection for a dump can crash some JDKs.
    dump = jvm.folder / "heap.hprof"
    java_tools.jcmd(jvm, "GC.heap_dump", "-all", dump)
    assert not has_log or "HeapDumper" in requested_pauses(jvm)
    return live, jdiag.run("report", dump, "--json").json["memory"], dump


def size_of(memory, path):
    [retainer] = [one for one in memory["retainers"] if one["path"] == path]
    assert not retainer["shared"] and not memory["walk"]["estimated"]
    return retainer["bytes"]


def histogram_bytes(jvm):
    return int(java_tools.jcmd(jvm, "GC.class_histogram").split()[-1])


def has_usual_layout(jdk, collector):
    """VisualVM knows compressed references with headers of 12 bytes."""
    return collector != "Z" and jdk.major < 27


@pytest.mark.parametrize("collector", ["G1", "Parallel", "Serial", "Z", "Shenandoah"])
def test_the_field_has_the_size_that_visualvm_gives(jdiag, jvms, jdk, collector):
    headers = ["-XX:-UseCompactObjectHeaders"] if jdk.major >= 27 else []
    jvm = start(jvms, jdk, "Retained", SESSIONS,
                options=[f"-XX:+Use{collector}GC", "-Xmx256m", *headers])
    live, dumped, dump = walk_and_dump(jdiag, jvm)
    jvm.stop()
    registry, small = java_tools.retained_sizes(dump, "Retained", "REGISTRY", "SMALL")
    for memory in (live, dumped):
        print(registry, small, size_of(memory, REGISTRY), size_of(memory, SMALL))
        assert memory["retainers"][0]["path"] == REGISTRY
        assert size_of(memory, REGISTRY) == pytest.approx(registry, rel=TOLERANCE)


@pytest.mark.parametrize("layout", [
    "-XX:+UseZGC", "-XX:-UseCompressedOops", "-XX:+UseCompactObjectHeaders",
    pytest.param("-XX:-UseCompressedClassPointers", marks=pytest.mark.thorough),
    pytest.param("-XX:ObjectAlignmentInBytes=32", marks=pytest.mark.thorough)])
def test_other_layouts_have_the_sizes_of_the_jvm_s_histogram(jdiag, jvms, jdk, layout):
    """What the sessions add to the histogram is what the two fields keep."""
    jvm, empty = (start(jvms, jdk, "Retained", sessions, "quiet", options=[layout, "-Xmx256m"])
                  for sessions in (SESSIONS, 1))
    live, dumped, dump = walk_and_dump(jdiag, jvm)
    added = histogram_bytes(jvm) - histogram_bytes(empty)
    jdiag.run("redact", dump, "-o", "scrubbed.hprof")
    scrubbed = jdiag.run("report", "scrubbed.hprof", "--json").json["memory"]
    print("VVM", sum(java_tools.retained_sizes(dump, "Retained", "REGISTRY", "SMALL")), added)
    for memory in (live, dumped, scrubbed):
        print(size_of(memory, REGISTRY) + size_of(memory, SMALL))
        assert size_of(memory, REGISTRY) + size_of(memory, SMALL) == pytest.approx(added,
                                                                                   rel=TOLERANCE)


def test_the_list_that_fills_a_heap_has_the_size_that_visualvm_gives(jdiag, jvms, default_jdk):
    jvm = start(jvms, default_jdk, "NearOom", 88, 0, options=["-XX:+UseG1GC", "-Xmx64m"])
    live, dumped, dump = walk_and_dump(jdiag, jvm)
    jvm.process.kill()
    [sessions] = java_tools.retained_sizes(dump, "NearOom", "sessions")
    for memory in (live, dumped):
        print(sessions, memory["retainers"][0])
        assert memory["retainers"][0]["path"][0] == "NearOom.sessions"
        assert memory["retainers"][0]["bytes"] == pytest.approx(sessions, rel=TOLERANCE)
