"""Histograms and heap dumps: the graph stays, the contents go, and the JVM is not kept waiting."""

import contextlib
import gzip
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import canaries, jdks, java_tools, process
from support.artifacts import PUBLIC_KEY, tool
from support.node import container, skip_reason as node_skip_reason, system, user

pytestmark = pytest.mark.skipif(not java_tools.VISUALVM.exists(), reason="install visualvm")

DUMP = ("--reason", "a leak", "--yes")
SECRETS = [*java_tools.ORDERS_IN_HEAP, "campion", "Ветрова", "teasel"]
FIELDS = ("Orders$Order", "card", "token", "pin", "account")
GRAPH = {"Orders$Order": 1000, "card -> java.lang.String": 1000, "token -> byte[] of 12": 1000,
         "pin -> the value 0": 1000, "account -> the value 0": 1000}
LARGE = 8_000_000  # objects, for a dump that takes seconds


def collections_of(jvm):
    counters = java_tools.jcmd(jvm, "PerfCounter.print")
    return counters.partition("sun.gc.collector.1.invocations=")[2][:3]


def begin_dump(jdiag, jvm, *options, **more):
    """Returns a jdiag whose JVM is writing its heap."""
    dumping = jdiag.start("heapdump", jvm.pid, *DUMP, "--all", *options, **more)

    def has_read():
        io = process.thread_file(dumping.pid, dumping.pid, "io")
        return int(re.search(r"rchar: (\d+)", io)[1]) > 30e6

    process.wait_until(has_read, "the dump to flow")
    return dumping


def wait_until_it_runs(jvm):
    beats = jvm.output().count("BEAT")
    process.wait_until(lambda: jvm.output().count("BEAT") > beats + 3, "the JVM to go on", 40)


@pytest.fixture(scope="module")
def dump_file(shared_jvms):
    jvm = shared_jvms.start("redaction/Orders.java")
    java_tools.jcmd(jvm, "GC.heap_dump", jvm.folder / "heap.hprof")
    jvm.stop()
    return jvm.folder / "heap.hprof"


def test_a_histogram_says_whether_it_collects(jdiag, jvms, jdk):
    jvm = jvms.start("redaction/Orders.java", jdk=jdk, options=["-XX:+UseSerialGC"])
    before = collections_of(jvm)
    result = jdiag.run("heapdump", jvm.pid, "--histogram", "--all")
    assert "causes no garbage collection" in result.stderr
    assert re.search(r" 1,000  Orders\$Order$", result.stdout, re.M)
    assert re.search(r"  byte\[\]$", result.stdout, re.M)
    assert collections_of(jvm) == before

    result = jdiag.run("heapdump", jvm.pid, "--histogram", "--live", "--json", "-o", "h.tar.age")
    assert "causes a full garbage collection" in result.stderr
    assert collections_of(jvm) != before
    heap = result.json["heap"]
    assert heap["collected"]
    size = 32 if jdk.major >= 27 else 40  # compact headers are the default
    assert {"class": "Orders$Order", "instances": 1000, "bytes": 1000 * size} in heap["classes"]
    jdiag.run("extract", "h.tar.age", "-o", "members")
    assert "Orders$Order" in (jdiag.folder / "members" / "histogram.txt").read_text()


@pytest.mark.min_jdk(17)
@pytest.mark.every_jdk
def test_shenandoah_is_not_made_to_collect_where_that_can_crash_it(jdiag, jvms, jdk):
    """JDK-8345750"""
    if subprocess.run([jdk.tool("java"), "-XX:+UseShenandoahGC", "-version"],
                      capture_output=True).returncode:
        pytest.skip("this build has no Shenandoah")
    is_fixed = (21, 0, 7) <= jdk.numbers < (22,) or jdk.major >= 24
    jvm = jvms.target("idle", jdk=jdk, options=["-XX:+UseShenandoahGC", "-Xlog:gc,safepoint"])
    live = jdiag.run("heapdump", jvm.pid, "--histogram", "--live", status=0 if is_fixed else 1)
    dump = jdiag.run("heapdump", jvm.pid, *DUMP, "--json")
    assert dump.json["heap"]["collected"] == is_fixed and dump.json["heap"]["objects"] > 1000
    assert ("8345750" in live.stderr) == ("8345750" in dump.stderr) == (not is_fixed)
    assert bool(re.search(r"\[gc *\] GC\(", jvm.output())) == is_fixed


def test_what_was_sealed_outlives_a_failure_to_print(jdiag, jvms):
    jvm = jvms.target()
    with open("/dev/full", "wb") as full:
        result = jdiag.run("heapdump", jvm.pid, "--histogram", "-o", "h", stdout=full, status=3)
        assert "No space left" in result.stderr and "Wrote h " in result.stderr
        jdiag.run("heapdump", jvm.pid, "--histogram", stdout=full, status=1)
    jdiag.run("extract", "h", "-o", "members")
    result = jdiag.run("heapdump", jvm.pid, "--histogram", "-r", PUBLIC_KEY)
    assert "is not encrypted" in result.stderr and "java.lang.String" in result.stdout


@pytest.mark.every_jdk
def test_a_dump_keeps_the_graph_and_no_secret(jdiag, jvms, jdk):
    jvm = jvms.start("redaction/Orders.java", jdk=jdk)
    scratch = []
    if jdk.major == 8:
        assert "--scratch DIR" in jdiag.run("heapdump", jvm.pid, *DUMP, status=1).stderr
        scratch = ["--scratch", jvm.folder]
    told = jdiag.run("heapdump", jvm.pid, *DUMP, *scratch, "--retain", "1d", "--json").json
    [sealed] = jdiag.folder.iterdir()
    assert re.fullmatch(r"jdiag-\d{8}T\d{6}Z-[0-9a-f]{8}\.hprof\.gz\.age", sealed.name)
    assert not list(jvm.folder.glob(".jdiag*"))
    [label] = jdiag.run("inspect", sealed, "--json").json
    assert (label["sha256"], label["expires"]) == (told["artifact"]["sha256"],
                                                   told["artifact"]["expires"])
    assert "Orders$Order" in jdiag.run("report", sealed, "--format", "folded").stdout

    opened = subprocess.run(["age", "-d", "-i", jdiag.identity, sealed], capture_output=True,
                            check=True).stdout
    assert json.loads(opened[10:opened.index(0, 10)])["reason"] == "a leak"
    jdiag.run("extract", sealed, "-o", "heap")
    path = jdiag.folder / "heap" / "heap.hprof"
    assert gzip.decompress(opened) == path.read_bytes()
    assert not java_tools.secrets_in(path.read_bytes(), SECRETS)
    assert java_tools.heap_counts(path, *FIELDS).items() >= GRAPH.items()


def test_a_file_has_the_same_instances_after_scrubbing(jdiag, jvms, jdk):
    jvm = jvms.start("redaction/Orders.java", jdk=jdk)
    original = jvm.folder / "heap.hprof"
    java_tools.jcmd(jvm, "GC.heap_dump", original)
    jvm.stop()
    assert java_tools.secrets_in(original.read_bytes(), SECRETS) == set(SECRETS)
    jdiag.run("redact", original, "-o", "out.hprof")
    out = jdiag.folder / "out.hprof"
    assert not java_tools.secrets_in(out.read_bytes(), SECRETS)
    before = java_tools.heap_counts(original)
    assert before["Orders$Order"] == 1000 and before["(roots)"]
    assert java_tools.heap_counts(out) == before


def test_no_canary_is_in_a_service_s_dump(jdiag, jvms):
    service = jvms.quote_service("leak")
    packed = service.folder / "heap.hprof.gz"
    java_tools.jcmd(service, "GC.heap_dump", "-gz=1", packed)
    assert len(java_tools.secrets_in(gzip.decompress(packed.read_bytes()), canaries())) >= 22
    for command in (["redact", packed, "-o", "out.gz"],
                    ["heapdump", service.pid, *DUMP, "--plaintext", "-o", "live.gz"]):
        jdiag.run(*command)
        scrubbed = gzip.decompress((jdiag.folder / command[-1]).read_bytes())
        assert b"QuoteService$QuoteHistory" in scrubbed
        assert not java_tools.secrets_in(scrubbed, canaries())


@pytest.mark.min_jdk(11)
def test_nothing_is_written_to_the_jvm_s_disk(node, jdk):
    tiny = ("--size", 1 << 20, "--perms", "1777", "--tmpfs")
    jvm = node.java("redaction/Orders.java",
                    within=[*container(*tiny, "/dev/shm", tmp=(*tiny, "/tmp")), *user(1000)])
    told = node.jdiag("heapdump", jvm.pid, *DUMP, "--json", within=user(1000)).json
    assert told["heap"]["objects"] > 10000
    assert not jvm.temp_files()


@pytest.mark.min_jdk(11)
def test_from_the_host_a_split_dump_needs_scratch(node, jdk):
    jvm = node.java("redaction/Orders.java", within=[*container("--unshare-pid"), *user(1000)])
    result = node.jdiag("heapdump", jvm.pid, *DUMP, status=int(jdk.major >= 22))
    if jdk.major >= 22:
        assert "PID namespace" in result.stderr
        node.jdiag("heapdump", jvm.pid, *DUMP, "--scratch", "/tmp")
    assert not jvm.temp_files()


@pytest.mark.parametrize("lack", ["file system", "cgroup"])
def test_a_dump_gives_up_before_it_takes_what_the_jvm_needs(node, lack):
    script = node.fake_cgroup(2, {"memory.max": f"{500 << 20}\n",
                                  "memory.current": f"{490 << 20}\n",
                                  "memory.stat": "inactive_file 0\n"})
    jvm = node.java("redaction/Orders.java", LARGE // 4)
    if lack == "cgroup":
        node.run("sh", "-c", script, "-", jvm.pid)
    size = 1 << 30 if lack == "cgroup" else 6 << 20
    mount = f'mount -t tmpfs -o size={size} none /work && exec "$@"'
    result = node.jdiag("heapdump", jvm.pid, *DUMP, "-o", "/work/heap.age", status=1,
                        within=["unshare", "--mount", "sh", "-c", mount, "-"])
    assert lack in result.stderr and jvm.is_alive()


def test_scratch_must_have_the_space(node):
    jvm = node.java("redaction/Orders.java",
                    within=container("--size", 8 << 20, "--tmpfs", "/data"))
    result = node.jdiag("heapdump", jvm.pid, *DUMP, "--scratch", "/data", status=1)
    assert "/data has space for 8" in result.stderr
    assert not list(jvm.proc("root/data").iterdir())


def test_a_dump_needs_a_reason_permission_and_consent(jdiag, jvms, terminal):
    jvm = jvms.start("redaction/Orders.java", options=["-XX:+UseSerialGC"])
    before = collections_of(jvm)
    assert "--reason" in jdiag.run("heapdump", jvm.pid, "--yes", status=2).stderr
    policy = jdiag.home / "policy.json"
    policy.write_text('{"allow": {"heap_dump": false}}')
    assert "allow.heap_dump" in jdiag.run("heapdump", jvm.pid, *DUMP, "--policy", policy,
                                          status=4).stderr
    jdiag.run("heapdump", jvm.pid, "--histogram", "--policy", policy)
    unasked = jdiag.run("heapdump", jvm.pid, "--reason", "x", status=2).stderr
    assert re.search(r"pauses JVM \d+ for about [\d.]+ m?s.*--yes", unasked, re.S)
    slow = jdiag.policy(pause="1ms")
    assert "--yes" in jdiag.run("heapdump", jvm.pid, "--histogram", "--all", "--policy", slow,
                                status=2).stderr

    for answer, status in ((b"\n", 1), (b"y\n", 0)):
        assert collections_of(jvm) == before
        assert not list(jdiag.folder.iterdir())
        terminal.type(answer)
        asked = jdiag.run("heapdump", jvm.pid, "--reason", "x", stdin=terminal.device,
                          status=status)
        assert "Continue?" in asked.stderr
    assert collections_of(jvm) != before


@pytest.mark.min_jdk(17)
def test_the_jvm_is_never_kept_waiting(jdiag, jvms, jdk):
    jvm = jvms.start("redaction/Orders.java", LARGE, jdk=jdk, options=["-Xmx1g"])

    unread = begin_dump(jdiag, jvm, "-o", "-")
    wait_until_it_runs(jvm)
    assert jdiag.finish(unread).data.startswith(b"age-encryption.org/v1")

    stopped = begin_dump(jdiag, jvm)
    stopped.send_signal(signal.SIGSTOP)
    wait_until_it_runs(jvm)
    stopped.send_signal(signal.SIGCONT)
    assert jdiag.finish(stopped, status=None).status in (1, -signal.SIGKILL)

    for number in (signal.SIGINT, signal.SIGKILL):
        ended = begin_dump(jdiag, jvm)
        ended.send_signal(number)
        wait_until_it_runs(jvm)
        assert jdiag.finish(ended, status=None).status in (1, -signal.SIGKILL)

    late = jdiag.run("heapdump", jvm.pid, *DUMP, "--all", "--max-pause", "100ms", status=1)
    assert "--max-pause" in late.stderr
    wait_until_it_runs(jvm)
    assert not list(jdiag.folder.iterdir())


@pytest.mark.min_jdk(17)
def test_the_jvm_goes_on_when_jdiag_and_its_helper_both_stand_still(jdiag, jvms, jdk):
    jvm = jvms.start("redaction/Orders.java", LARGE, jdk=jdk, options=["-Xmx1g"])
    dumping = begin_dump(jdiag, jvm)
    helpers = process.thread_file(dumping.pid, dumping.pid, "children").split()
    stopped = [os.pidfd_open(int(pid)) for pid in (dumping.pid, *helpers)]
    try:
        for one in stopped:
            signal.pidfd_send_signal(one, signal.SIGSTOP)
        wait_until_it_runs(jvm)
        jdiag.finish(dumping, status=-signal.SIGKILL, timeout=30)
    finally:
        for one in stopped:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(one, signal.SIGKILL)
            os.close(one)
    assert helpers and not list(jdiag.folder.iterdir())
    jdiag.run("heapdump", jvm.pid, "--histogram", "--all")


def test_a_pause_that_could_fail_the_liveness_probe_is_not_begun(jdiag, jvms):
    jvm = jvms.start("redaction/Orders.java", LARGE, options=["-Xmx1g", "-XX:+UseSerialGC"])
    before = collections_of(jvm)
    for words in ([], ["--max-pause", "1m"], ["--scratch", jvm.folder]):
        result = jdiag.run("heapdump", jvm.pid, *DUMP, *words, status=1,
                           env={"JDIAG_K8S_LIVENESS_SECONDS": "2"})
        assert re.search(r"after 2(\.0+)? s its liveness probe", result.stderr)
    assert collections_of(jvm) == before and not list(jdiag.folder.iterdir())
    jdiag.run("heapdump", jvm.pid, "--histogram", "--all", env={"JDIAG_K8S_LIVENESS_SECONDS": "2"})
    jdiag.run("heapdump", jvm.pid, "--histogram", "--all", env={"JDIAG_K8S_LIVENESS_SECONDS": "?"},
              status=2)


def test_a_dump_keeps_within_what_is_left_of_the_pods_storage(jdiag, jvms, default_jdk, tmp_path):
    if node_skip_reason() or tool("stat", "-fc%T", jdiag.folder).stdout.strip() == b"tmpfs":
        pytest.skip(node_skip_reason() or "the tests' temporary folder is not on a disk")
    volume = tmp_path / "volumes" / "kubernetes.io~empty-dir" / "cache"
    volume.mkdir(parents=True)
    needed = (jdks.compiled("redaction/Orders.java", default_jdk), default_jdk.home)
    jvm = jvms.start("redaction/Orders.java", launcher=[
        "bwrap", *system(), "--tmpfs", "/tmp", "--bind", volume, "/cache",
        *(word for path in needed for word in ("--ro-bind", path, path))])
    pid = int(process.thread_file(jvm.pid, jvm.pid, "children"))

    def dump(*words, status, **limits):
        return jdiag.run("heapdump", pid, *DUMP, *words, status=status,
                         env={"JDIAG_K8S_STORAGE_LIMIT": "40Mi 20M", **limits}).stderr

    dump(status=0)
    assert "the pod is evicted" in dump("--scratch", "/cache", status=1,
                                        JDIAG_K8S_SCRATCH_LIMIT="30Mi")
    (volume / "blob").write_bytes(bytes(30 << 20))
    dump(status=0)
    Path(f"/proc/{pid}/root/work/log").write_bytes(bytes(29 << 20))
    assert "could get it evicted" in dump(status=1)
    assert len(list(jdiag.folder.iterdir())) == 2


def test_a_damaged_or_cut_off_file_is_withheld(jdiag, dump_file):
    whole = dump_file.read_bytes()
    for data, words in ((whole[:len(whole) * 9 // 10], "cut off"), (whole[:-9], "cut off"),
                        (whole[:1000], "cut off"), (gzip.compress(whole, 1)[:-99], "cut off"),
                        (whole[:19] + b"\0\0\0\5" + whole[23:], "damaged"),
                        (whole.replace(b"1.0.2", b"1.0.3", 1), "hprof-conv")):
        result = jdiag.run("redact", "-", input=data, status=1)
        assert words in result.stderr
        assert not result.data


def test_an_altered_sealed_dump_is_not_extracted(jdiag, jvms):
    jdiag.run("heapdump", jvms.target().pid, *DUMP, "-o", "heap.age")
    whole = (jdiag.folder / "heap.age").read_bytes()
    for data in (whole[:-1], whole[:-70000] + b"!!" + whole[-69998:]):
        jdiag.run("extract", "-", "-o", "out", input=data, status=1)
        assert not (jdiag.folder / "out").exists()
    assert "cut off" in jdiag.run("inspect", "-", input=whole[:-1], status=1).stderr
