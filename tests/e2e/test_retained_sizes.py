"""Retained sizes, of a live heap and of its dump, against VisualVM and the JVM's own histogram."""

import functools
import re

import pytest

from support import java_tools

pytestmark = pytest.mark.skipif(not java_tools.VISUALVM.exists(), reason="install visualvm")

TOLERANCE = 0.02
SESSIONS = 20_000
HEAP = "-Xmx96m"
REGISTRY, SMALL = ["Retained.REGISTRY", "Registry.open"], ["Retained.SMALL"]

# The safepoints that a JVM has without any tool: those of its collector and its compilers.
OWN_SAFEPOINTS = re.compile(r"G1|CGC_|Parallel|GenCollect|Serial|[XZ][A-Z]|Shenandoah|Clean|"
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
    found = [one for one in memory["retainers"] if one["path"] == path]
    assert [one["shared"] for one in found] == [False], [one["summary"] for one in found]
    assert not memory["walk"]["estimated"]
    return found[0]["bytes"]


def histogram_bytes(jvm):
    return int(java_tools.jcmd(jvm, "GC.class_histogram").split()[-1])


def full_headers(jdk):
    return ["-XX:-UseCompactObjectHeaders"] if jdk.major >= 27 else []


@pytest.fixture(scope="module")
def visualvm_size(shared_jvms):
    """VisualVM's retained size of Retained.REGISTRY on a JDK, which no collector changes.

    This JVM is quiet, because VisualVM gives a field nothing that a thread's stack also reaches.
    """
    @functools.cache
    def size_on(jdk):
        jvm = start(shared_jvms, jdk, "Retained", SESSIONS, "quiet",
                    options=["-XX:+UseSerialGC", HEAP, *full_headers(jdk)])
        java_tools.jcmd(jvm, "GC.heap_dump", jvm.folder / "heap.hprof")
        jvm.stop()
        return java_tools.retained_sizes(jvm.folder / "heap.hprof", "Retained", "REGISTRY")[0]

    return size_on


@pytest.mark.parametrize("collector", ["G1", "Parallel", "Serial", "Shenandoah"])
def test_the_field_has_the_size_that_visualvm_gives(jdiag, jvms, jdk, collector, visualvm_size):
    jvm = start(jvms, jdk, "Retained", SESSIONS,
                options=[f"-XX:+Use{collector}GC", HEAP, *full_headers(jdk)])
    live, dumped, _ = walk_and_dump(jdiag, jvm)
    jvm.stop()
    for memory in (live, dumped):
        assert memory["retainers"][0]["path"] == REGISTRY
        assert size_of(memory, REGISTRY) == pytest.approx(visualvm_size(jdk), rel=TOLERANCE)


@pytest.mark.parametrize("layout", [
    "-XX:+UseZGC", "-XX:+UseCompactObjectHeaders",
    pytest.param("-XX:-UseCompressedOops", marks=pytest.mark.thorough),
    pytest.param("-XX:-UseCompressedClassPointers", marks=pytest.mark.thorough),
    pytest.param("-XX:ObjectAlignmentInBytes=32", marks=pytest.mark.thorough)])
def test_other_layouts_have_the_sizes_of_the_jvm_s_histogram(jdiag, jvms, jdk, layout):
    """VisualVM's sizes are wrong for these, as for ZGC's references, which are not compressed.

    What the sessions add to the histogram is what the two fields keep.
    """
    # In a small heap ZGC moves objects all the time, and a walk is then only an estimate.
    heap = ["-Xms1g", "-Xmx1g"] if "ZGC" in layout else [HEAP]
    jvm, empty = (start(jvms, jdk, "Retained", sessions, options=[layout, *heap])
                  for sessions in (SESSIONS, 1))
    live, dumped, dump = walk_and_dump(jdiag, jvm)
    added = histogram_bytes(jvm) - histogram_bytes(empty)
    jvm.stop()
    jdiag.run("redact", dump, "-o", "scrubbed.hprof")
    scrubbed = jdiag.run("report", "scrubbed.hprof", "--json").json["memory"]
    for memory in (live, dumped, scrubbed):
        assert memory["retainers"][0]["path"] == REGISTRY
        assert size_of(memory, REGISTRY) + size_of(memory, SMALL) == pytest.approx(added,
                                                                                   rel=TOLERANCE)


def test_the_list_that_fills_a_heap_has_the_size_that_visualvm_gives(jdiag, jvms, default_jdk):
    jvm = start(jvms, default_jdk, "NearOom", 88, 0, options=["-XX:+UseG1GC", "-Xmx64m"])
    live, dumped, dump = walk_and_dump(jdiag, jvm)
    jvm.process.kill()
    [sessions] = java_tools.retained_sizes(dump, "NearOom", "sessions")
    for memory in (live, dumped):
        assert memory["retainers"][0]["path"][0] == "NearOom.sessions"
        assert memory["retainers"][0]["bytes"] == pytest.approx(sessions, rel=TOLERANCE)
