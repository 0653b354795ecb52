"""Heap dumps as the input of `report` and `diff`."""

import gzip
import json
import re

import pytest

from support import ROOT, java_tools
from support.artifacts import policy_file, stored
from support.program import BINARY

REGISTRY = ["Retained.REGISTRY", "Registry.open"]


def dump_of(jvms, sessions):
    jvm = jvms.start("memory/Retained.java", 300, sessions, "quiet")
    java_tools.jcmd(jvm, "GC.heap_dump", jvm.folder / "heap.hprof")
    return jvm, jvm.folder / "heap.hprof"


@pytest.fixture(scope="module")
def large(shared_jvms):
    """A JVM that keeps 23 MB, and its dump."""
    return dump_of(shared_jvms, 40_000)


def heap_of(jdiag, *arguments, **more):
    memory = jdiag.run("report", *arguments, "--json", **more).json["memory"]
    return memory["walk"]["bytes"], memory["retainers"][0]["path"], memory["retainers"][0]["bytes"]


def test_every_form_of_a_dump_gives_the_same_result(jdiag, large):
    jvm, dump = large
    expected = heap_of(jdiag, dump)
    assert expected[1] == REGISTRY
    assert "static Retained.REGISTRY > Registry.open > 40,000 Session" in jdiag.run(
        "report", dump).stdout

    jdiag.run("redact", dump, "-o", "scrubbed.gz")
    assert heap_of(jdiag, "scrubbed.gz") == expected
    assert heap_of(jdiag, "-", input=dump.read_bytes()) == expected

    # These are other dumps of the same heap. HotSpot's gzip has a member for each MiB.
    members = jvm.folder / "members.hprof.gz"
    java_tools.jcmd(jvm, "GC.heap_dump", "-gz=1", members)
    jdiag.run("heapdump", jvm.pid, "--reason", "a leak", "--yes", "-o", "sealed")
    for found in (heap_of(jdiag, members), heap_of(jdiag, "sealed"),
                  heap_of(jdiag, "-", input=(jdiag.folder / "sealed").read_bytes())):
        assert found[1] == REGISTRY
        assert found[0] == pytest.approx(expected[0], rel=0.005)
        assert found[2] == pytest.approx(expected[2], rel=0.02)


def test_diff_names_the_field_that_grew(jdiag, jvms, large):
    _, small = dump_of(jvms, 10_000)
    grown = jdiag.run("diff", small, large[1], "--fail-on", "warning", status=5).stdout
    assert re.search(r"MORE EXPENSIVE\n1\. \w+ +Retained\$Registry\.open", grown)
    jdiag.run("diff", large[1], large[1], "--fail-on", "warning")
    assert "jdiag diff" in jdiag.run("report", small, large[1], status=1).stderr


def test_a_dump_that_is_cut_off_gives_an_estimate_that_says_so(jdiag, large):
    whole = large[1].read_bytes()
    for data in (whole[:-5000], gzip.compress(whole, 1)[:-5000]):
        result = jdiag.run("report", "-", "--json", input=data)
        assert "cut off" in result.stderr and not result.json["capture"]["complete"]
        assert result.json["memory"]["walk"]["estimated"]
        assert result.json["memory"]["retainers"][0]["path"] == REGISTRY
    start = whole[:100_000]
    for data, words in ((start, "cut off"), (whole[:22] + b"\5" + whole[23:], "damaged"),
                        (whole.replace(b"\n", b"\r\n"), "copy the file again"),
                        (start.decode("latin-1").encode("utf-16"), "saved as text")):
        result = jdiag.run("report", "-", input=data, status=1)
        assert words in result.stderr and not result.data


def test_a_dump_in_a_directory_is_read_only_if_it_is_named(jdiag, large):
    (jdiag.folder / "heap.hprof").symlink_to(large[1])
    (jdiag.folder / "cpu.folded").write_text("a;b 3\n")
    assert "Retained" not in jdiag.run("report", ".").stdout
    both = jdiag.run("report", "cpu.folded", "heap.hprof", "--json").json
    assert both["profiles"]["cpu"] and both["memory"]["retainers"][0]["path"] == REGISTRY


def test_names_go_through_the_policy_and_no_value_comes_out(jdiag, jvms, large):
    hidden = policy_file(jdiag, {"redaction": {"remove": ["(?i)registry"]}})
    for form in ("text", "json", "folded"):
        text = jdiag.run("report", large[1], "--format", form, "--policy", hidden).stdout
        assert "Session" in text and "registry" not in text.lower()

    jvm = jvms.start("redaction/Orders.java")
    dump = jvm.folder / "heap.hprof"
    java_tools.jcmd(jvm, "GC.heap_dump", dump)
    secrets = java_tools.ORDERS_IN_HEAP
    assert java_tools.secrets_in(dump.read_bytes(), secrets) == set(secrets)
    for form in ("text", "json", "folded"):
        data = jdiag.run("report", dump, "--format", form, "--no-redact").data
        assert b"Order" in data and not java_tools.secrets_in(data, secrets)


def test_reading_a_sealed_dump_is_audited_and_writes_nothing_else(jdiag, large):
    jdiag.run("heapdump", large[0].pid, "--reason", "a leak", "--yes", "-o", "sealed")
    log = jdiag.home / "audit.jsonl"
    jdiag.run("report", "sealed", "--audit", log, env={"TMPDIR": str(jdiag.folder)})
    [line] = map(json.loads, log.read_text().splitlines())
    assert (line["action"], line["what"]) == ("open", "text") and line["sha256"]
    assert [path.name for path in jdiag.folder.iterdir()] == ["sealed"]

    # The key is read once for both, so it can come from a pipe.
    jdiag.run("diff", "sealed", "sealed", "-i", "-", input=jdiag.identity.read_bytes())
    whole = (jdiag.folder / "sealed").read_bytes()
    for data in (whole[:-1], whole[:-70000] + b"!!" + whole[-69998:]):
        assert not jdiag.run("report", "-", input=data, status=1).data


def test_a_sealed_dump_of_an_earlier_release_is_read(jdiag):
    stored(jdiag, "heap.hprof.gz.age")
    assert heap_of(jdiag, "heap.hprof.gz.age")[0] > 0


def test_a_failed_allocation_gives_an_error_or_the_same_sizes(jdiag):
    failing = BINARY.parent / "tests" / "failing_malloc"
    if not failing.exists():
        pytest.skip("build it with -DJDIAG_TESTS=ON")
    line = ("report", ROOT / "tests/fuzz/seeds/heap_dump/late-classes.hprof", "--format", "folded")
    jdiag.binary = failing

    def allocations(*words):
        counted = jdiag.run(*words, env={"MALLOC_COUNT": "1"}, status=None)
        return int(re.search(r"allocations: (\d+)", counted.stderr)[1])

    def total(result):
        return sum(int(row.split()[-1]) for row in result.stdout.splitlines())

    statuses, whole = set(), total(jdiag.run(*line))
    for number in range(allocations("report", "missing"), allocations(*line)):
        result = jdiag.run(*line, env={"MALLOC_FAIL_AT": str(number)}, status=None)
        assert not (result.status and result.data), number
        assert result.status or total(result) == whole or "too small" in result.stderr, number
        statuses.add(result.status)
    assert 1 in statuses and statuses <= {0, 1}
