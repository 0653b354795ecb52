"""JFR recordings from other tools: reading, redacting and exporting them."""

import csv
import gzip
import json
import re
import time

import pytest

from support import canaries, jdks, java_tools
from support.folded import Folded
from support.jvms import SMALL_TLABS

SAMPLE = "jdk.ExecutionSample"
NEVER_KEPT = {"jdk.InitialEnvironmentVariable", "jdk.InitialSystemProperty", "jdk.SystemProcess",
              "jdk.InitialSecurityProperty", "jdk.ProcessStart", "jdk.ThreadDump", "profiler.Log",
              "datadog.SmapEntry"}
CORPUS = ["jmc-jdk8u292", "jmc-jdk15-2chunks", "jmc-jdk21", "asprof-kafka-cpu",
          "asprof-kafka-cpu-lock-alloc", "ddtrace-jdk11", "jdk17-alloc-sample"]


def record(jvm, seconds, *settings):
    """As its user would, with the JDK's own settings."""
    path = jvm.folder / f"{time.monotonic_ns()}.jfr"
    java_tools.jcmd(jvm, "JFR.start", "name=theirs", "settings=profile", *settings)
    time.sleep(seconds)
    java_tools.jcmd(jvm, "JFR.stop", "name=theirs", f"filename={path}")
    return path


def redacted(jdiag, path, *options):
    out = jdiag.folder / f"redacted-{path.name}"
    jdiag.run("redact", path, "-o", out, *options)
    return out


def cpu_stacks(jdiag, path, **more):
    return Folded(jdiag.run("report", path, "--format", "folded", "--profile", "cpu", "--value",
                            "samples", **more).stdout)


def without_libraries(found):
    """The names of native libraries are paths, and are redacted."""
    return {event: sorted((re.sub(r"[^;]*(\.so|anon_)[^;]*", "?", stack), count)
                          for stack, count in stacks.items())
            for event, stacks in found.items() if event not in NEVER_KEPT}


@pytest.fixture(scope="module")
def orders(shared_jvms):
    """Two recordings of one JVM."""
    jvm = shared_jvms.start("redaction/Orders.java")
    paths = [record(jvm, 1), record(jvm, 1)]
    jvm.stop()
    return paths


@pytest.mark.parametrize("name", CORPUS)
def test_the_corpus_gives_its_expected_values(jdiag, corpus, name):
    path = corpus / "jfr" / f"{name}.jfr"
    with (corpus / "jfr" / "expected.tsv").open() as table:
        [expected] = (row for row in csv.DictReader(table, delimiter="\t")
                      if row["file"] == path.name)
    report = jdiag.run("report", path, "--json").json
    assert report["profiles"]["cpu"]["samples"] == int(expected["execution_samples"])

    told = jdiag.run("redact", path, "-o", "out.jfr").stderr.replace(",", "")
    kept, chunks, dropped = map(int, re.match(r"Kept (\d+) \D+(\d+)\D+(\d+)", told).groups())
    assert (kept + dropped, chunks) == (int(expected["data_events"]), int(expected["chunks"]))
    after = java_tools.events(jdiag.folder / "out.jfr")
    assert without_libraries(after) == without_libraries(java_tools.events(path))
    assert not NEVER_KEPT & set(after)
    assert java_tools.printed(jdiag.folder / "out.jfr").count(" {\n") >= kept

    jdiag.run("report", path, "--format", "jfr", "-o", "exported.jfr")
    exported = java_tools.events(jdiag.folder / "exported.jfr")[SAMPLE]
    assert java_tools.plain_counts(exported) == java_tools.plain_counts(
        cpu_stacks(jdiag, path).stacks)


def test_the_old_format_is_refused_by_name(jdiag, corpus):
    for command in ("report", "redact"):
        result = jdiag.run(command, corpus / "jfr" / "jmc-oracle8u60-v0.9-gzipped.jfr", status=1)
        assert "format 0.9" in result.stderr
        assert not result.data


@pytest.mark.every_jdk
def test_a_recording_loses_its_secrets_and_keeps_its_stacks(jdiag, jvms, jdk):
    jvm = jvms.start("redaction/Orders.java", jdk=jdk, options=["-Dkey=feverfew"],
                     env={"HERB": "hellebore"})
    settings = jvm.folder / "all.jfc"
    profile = next(jdk.home.rglob("profile.jfc")).read_text()
    settings.write_text(re.sub(r'(name="threshold"[^>]*>)[^<]*', r"\g<1>0 ms", profile))
    path = record(jvm, 1.5, f"settings={settings}")
    secrets = [*java_tools.ORDERS_IN_EVENTS, "feverfew", "hellebore"]
    assert java_tools.secrets_in(path.read_bytes(), secrets) == set(secrets)

    out = redacted(jdiag, path)
    text = java_tools.printed(out, jdk)
    assert not java_tools.secrets_in(out.read_bytes() + text.encode(), secrets)
    checkouts = re.findall(r"^shop.Checkout {.*?^}", text, re.M | re.S)
    assert len({re.search(r'customer = "(anon_\w+)"', one)[1] for one in checkouts}) == 4
    for kept in ("items = 7", "account = 0", "amount = 0.0", "bytes = 120.6 kB", '-export-1"'):
        assert kept in (text if "export" in kept else checkouts[0])

    before = java_tools.events(path)
    assert without_libraries(java_tools.events(out)) == without_libraries(before)
    assert sum(before[SAMPLE].values()) > 10
    for file in (path, out):
        assert java_tools.plain_counts(cpu_stacks(jdiag, file).stacks) == java_tools.plain_counts(
            before[SAMPLE])


@pytest.mark.thorough
def test_a_service_s_recording_names_the_cause_and_no_canary(jdiag, jvms):
    path = record(jvms.quote_service("lock-convoy"), 5)
    assert len(java_tools.secrets_in(path.read_bytes(), canaries())) >= 12
    out = redacted(jdiag, path)
    assert not java_tools.secrets_in(out.read_bytes() + java_tools.printed(out).encode(),
                                     canaries())
    for file in (path, out):
        report = jdiag.run("report", file, "--json")
        assert not java_tools.secrets_in(report.data, canaries())
        first = report.json["findings"][0]
        assert first["kind"] == "lock-convoy"
        assert first["causes"][0].endswith("RateCache.refresh")


@pytest.mark.thorough
def test_a_deadlock_is_found_in_a_recording_s_thread_dump(jdiag, jvms):
    path = record(jvms.quote_service("deadlock"), 1, "jdk.ThreadDump#period=everyChunk")
    assert jdiag.run("report", path, "--json").json["findings"][0]["kind"] == "deadlock"


def test_other_ways_to_save_it_give_the_same(jdiag, orders):
    whole = orders[0].read_bytes()
    expected = cpu_stacks(jdiag, orders[0]).stacks
    assert expected
    assert cpu_stacks(jdiag, "-", input=whole).stacks == expected
    assert cpu_stacks(jdiag, "-", input=gzip.compress(whole)).stacks == expected
    jdiag.run("redact", "-", "-o", "out.jfr.gz", input=gzip.compress(whole))
    again = gzip.decompress((jdiag.folder / "out.jfr.gz").read_bytes())
    assert cpu_stacks(jdiag, "-", input=again).stacks == expected
    as_text = whole[:4000].decode("latin-1").encode("utf-16")
    assert "saved as text" in jdiag.run("report", "-", input=as_text, status=1).stderr


def test_joined_and_cut_off_recordings_give_their_whole_chunks(jdiag, orders):
    first, second = (path.read_bytes() for path in orders)
    one, two = (cpu_stacks(jdiag, path).total for path in orders)
    assert jdiag.run("report", *orders, "--json").json["profiles"]["cpu"]["samples"] == one + two
    for number, (data, samples, is_whole) in enumerate([
            (first + second, one + two, True), (first + second[:-1], one, False),
            (first + second[:30], one, False), (first[:len(first) // 2] + second, two, False),
            (first + second[:8] + (1 << 30).to_bytes(8, "big") + bytes(8) + second[24:], one,
             False),
            (first + b"\n", one, False), (first + second[:-5000] + first, 2 * one, False),
            (gzip.compress(first + second)[:-2000], one, False)]):
        result = jdiag.run("report", "-", "--json", input=data)
        assert result.json["profiles"]["cpu"]["samples"] == samples
        assert result.json["capture"]["complete"] == is_whole
        assert ("cut off" in result.stderr) != is_whole

        out = jdiag.folder / f"{number}.jfr"
        result = jdiag.run("redact", "-", "-o", out, input=data, status=0 if is_whole else 3)
        assert ("cut off" in result.stderr) != is_whole
        assert sum(java_tools.events(out)[SAMPLE].values()) == samples
    assert "within its first chunk" in jdiag.run("report", "-", input=first[:-1], status=1).stderr


def test_a_damaged_recording_is_withheld(jdiag, orders):
    data = bytearray(orders[0].read_bytes())
    at = data.index(b"teasel-export-1")
    data[at - 2] = 9  # no encoding of a string
    result = jdiag.run("redact", "-", "-o", "out.jfr", input=orders[1].read_bytes() + data,
                       status=1)
    assert "damaged" in result.stderr
    assert not list(jdiag.folder.iterdir())
    assert not jdiag.run("redact", "-", input=bytes(data), status=1).data


def test_a_chunk_past_the_limit_is_refused_at_once(jdiag, orders):
    data = orders[0].read_bytes()
    huge = data[:8] + (513 << 20).to_bytes(8, "big") + data[16:]
    assert "limit of 512" in jdiag.run("report", "-", input=huge, status=1).stderr


def test_a_policy_that_hides_classes_leaves_a_readable_file(jdiag, orders):
    policy = jdiag.folder / "policy.json"
    rules = {"class": "pseudonym", "method": "drop"}
    policy.write_text(json.dumps({"redaction": {"rules": rules}}))
    out = redacted(jdiag, orders[0], "--policy", policy)
    assert not java_tools.secrets_in(out.read_bytes(), ["Orders", "Checkout", "toHexString"])
    assert SAMPLE in java_tools.printed(out)


def test_binary_output_to_a_terminal_is_refused(jdiag, orders, terminal):
    for command in (["redact"], ["report", "--format", "jfr"]):
        assert "binary" in jdiag.run(*command, orders[0], stdout=terminal.device, status=2).stderr


@pytest.mark.jvmti
def test_a_capture_is_exported_as_the_jdk_s_events(jdiag, jvms):
    service = jvms.quote_service("lock-convoy", options=["-Dwarmup.seconds=1", *SMALL_TLABS])
    capture = jdiag.capture(service.pid, "-d", "4s", "--alloc-interval", "8k")
    service.stop()

    def exported(*view):
        path = jdiag.folder / f"{len(view)}.jfr"
        capture.report("--format", "jfr", "-o", path, *view)
        return path, java_tools.events(path)

    def counts(profile):
        return java_tools.plain_counts(capture.folded(profile, "--value", "samples").stacks)

    path, found = exported()
    for jdk in jdks.all_jdks():
        assert SAMPLE in java_tools.printed(path, jdk)
    assert java_tools.plain_counts(found[SAMPLE]) == counts("cpu")
    assert java_tools.plain_counts(exported("--profile", "wall")[1][SAMPLE]) == counts("wall")
    for profile, types in (("alloc", ["jdk.ObjectAllocationSample"]),
                           ("lock", ["jdk.JavaMonitorEnter", "jdk.ThreadPark"])):
        events = sum(count for name in types for count in found[name].values())
        assert events == sum(counts(profile).values()) > 0

    back = jdiag.run("report", path, "--json").json["profiles"]
    for name in ("cpu", "wall", "alloc", "lock"):
        original = capture.json["profiles"][name]
        assert back[name]["samples"] == original["samples"]
        assert back[name]["total"] == pytest.approx(original["total"], rel=0.02)
