"""The matrix of docs/support.md: what is read from a JVM's memory, under each collector."""

import re
import signal

import pytest

from support import process
from support.dumps import cycles_in

pytestmark = [pytest.mark.thorough, pytest.mark.every_jdk]

COLLECTORS = {name: [f"-XX:+Use{name}GC"]
              for name in ("G1", "Parallel", "Serial", "Z", "Shenandoah")}
COLLECTORS["generational-Z"] = ["-XX:+UseZGC", "-XX:+ZGenerational"]
COLLECTORS["full-headers"] = ["-XX:+UseG1GC", "-XX:-UseCompactObjectHeaders"]


@pytest.fixture(params=COLLECTORS)
def options(request, jdk):
    if request.param == "generational-Z" and not 21 <= jdk.major <= 23:
        pytest.skip("only JDK 21 to 23 have two kinds of ZGC")
    if request.param == "full-headers" and jdk.major < 27:
        pytest.skip("full headers are the default")
    chosen = ["-XX:+UnlockExperimentalVMOptions", "-Xmx256m", *COLLECTORS[request.param]]
    if not jdk.accepts(chosen):
        pytest.skip(f"{jdk} lacks this collector")
    return chosen


def test_a_hung_jvm_is_dumped(jdiag, jvms, jdk, options):
    jvm = jvms.start("walker/Quiet.java", jdk=jdk, options=options)
    jvm.process.send_signal(signal.SIGSTOP)
    try:
        process.wait_until(lambda: ") T " in process.thread_file(jvm.pid, jvm.pid, "stat"),
                           "the JVM to stop")
        dump = jdiag.run("threaddump", jvm.pid, "--no-redact").stdout
    finally:
        jvm.process.send_signal(signal.SIGCONT)
    assert cycles_in(dump) == [["lock-a", "lock-b"], ["monitor-a", "monitor-b"]]
    assert re.search(r"at Quiet.inlined\(.*\n\t- locked <\w+> \(a Quiet\$Right\)", dump)
    assert dump.count("at Quiet.recurse(") == 901


@pytest.mark.parametrize("mode, holder, method", [
    ("lock", "auditor-0", "Bare$Stock.recount"), ("monitor", "builder-0", "Bare$Index.rebuild")])
def test_a_locks_holder_is_named(jdiag, jvms, jdk, options, mode, holder, method):
    jvm = jvms.start("verdict/Bare.java", mode, jdk=jdk, options=options)
    capture = jdiag.capture(jvm.pid, "-d", "1s", "--no-redact")
    assert capture.json["profiles"]["cpu"]["engine"] == "copy"
    assert capture.by_thread("holder").share(f"[{holder}]") > 0.5
    assert method in [cause for finding in capture.json["findings"] for cause in finding["causes"]]


@pytest.mark.min_jdk(21)
def test_deadlocks_of_virtual_threads_are_found(jdiag, jvms, jdk, options):
    """Those that wait for a ReentrantLock are unmounted; from JDK 24, so are the others."""
    jvm = jvms.start("targets/Fibres.java", "still", jdk=jdk, options=[
        *options, "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED",
        "-Djdk.virtualThreadScheduler.parallelism=10"])
    dump = jdiag.run("threaddump", jvm.pid, "--outside", "--no-redact").stdout
    assert dump.count("Found one Java-level deadlock") == 4
    assert ["lock-a", "lock-b"] in cycles_in(dump)
    assert jdk.major < 24 or ["monitor-a", "monitor-b"] in cycles_in(dump)
