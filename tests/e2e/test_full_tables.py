"""More stacks or samples than the tables hold: detail is given up, and jdiag says so."""

import collections
import json
import random
import re

import pytest

from support.folded import Folded
from support.process import wait_until

OMITTED = "[frames omitted]"
LEAF = "SpringLike.slowDatabase"
SERVING = "http-nio-*"


def queries_of(jvm):
    return max(map(int, re.findall(r"^QUERIES (\d+)\n", jvm.output(), re.MULTILINE)), default=0)


def words(text):
    return " ".join(text.split())


def limits_of(report):
    return " ".join(outcome["message"] for outcome in report["outcomes"]
                    if outcome["collector"] == "limits")


def by_top_method(jdiag, path, *arguments):
    """The totals of SpringLike's method nearest to the leaf, and the number of stacks. Their text
    is hundreds of megabytes, so it is read line by line."""
    process = jdiag.start("report", path, "--format", "folded", *arguments)
    totals, stacks = collections.Counter(), 0
    for line in process.stdout:
        frames, _, value = line.rpartition(b" ")
        top = frames[frames.rfind(b";SpringLike") + 1:].partition(b";")[0]
        totals[top.decode()] += int(value)
        stacks += 1
    jdiag.finish(process)
    return totals, stacks


def capture_until_full(jdiag, jvm):
    """Lasts until each stack has run, or for longer if a busy machine has samples missed."""
    for queries in (130_000, 330_000):
        def work():
            goal = queries_of(jvm) + queries
            wait_until(lambda: queries_of(jvm) >= goal, "the queries", seconds=280)

        capture = jdiag.capture_during(jvm.pid, work, "--wall", "5m", "--wall-interval", "10ms",
                                       "--dumps", 100, "--walk", "never", "--policy",
                                       jdiag.policy(cpu_percent=100, pause="20s"))
        if capture.json["profiles"]["wall"]["shortened"]:
            return capture
    pytest.fail("the table of stacks did not fill")


def test_a_hundred_thousand_deep_stacks_keep_their_leaves(jdiag, jvms):
    jvm = jvms.start("sampling/SpringLike.java", 200, 1000, 100, 20, options=["-Xmx128m"])
    capture = capture_until_full(jdiag, jvm)
    jvm.stop()

    # A thread that runs may be anywhere, but one that sleeps is in slowDatabase.
    totals, stacks = by_top_method(jdiag, capture.path, "--thread", SERVING)
    assert stacks > 40_000
    assert totals[LEAF] > 0.99 * sum(totals.values()), totals.most_common(5)

    last = capture.report("--format", "threads").stdout.rpartition("Full thread dump")[2]
    sleeping = [entry for entry in last.split("\n\n")
                if '"http-nio' in entry and "Thread.sleep" in entry]
    assert sleeping
    assert all(LEAF in entry and entry.count("\tat ") > 150 for entry in sleeping)

    wall = capture.json["profiles"]["wall"]
    assert f"so those of {wall['shortened']:,} samples have {OMITTED}" in limits_of(capture.json)
    assert "size limit" not in limits_of(capture.json)
    members = capture.extract()
    stored = json.loads((members / "manifest.json").read_text())["profiles"]["wall"]
    assert stored["shortened"] == wall["shortened"]
    assert "% shortened stacks" in words((members / "summary.txt").read_text())
    page = (members / "report.html").read_text()
    assert "too many different stacks" in page
    assert f"{wall['shortened']:,} with a shortened stack" in page
    assert capture.report("--json").json["profiles"]["wall"] == wall


def write_folded(path, stacks, depth, heavy):
    """Each stack has one of ten leaves. Returns the total of each leaf."""
    rng = random.Random(1)
    pieces = [";".join(f"a.C.m{rng.randrange(50)}" for _ in range(10)) for _ in range(5000)]
    totals = collections.Counter()
    with path.open("w") as file:
        for i in range(stacks):
            leaf, value = f"a.Leaf.n{i % 10}", 1_000_000 if i == heavy else rng.randrange(1, 20)
            totals[leaf] += value
            file.write(f"{';'.join(rng.choices(pieces, k=depth // 10))};{leaf} {value}\n")
    return totals


def test_a_folded_file_with_too_many_stacks_is_read(jdiag):
    path = jdiag.folder / "large.folded"
    expected = write_folded(path, 80_000, 140, heavy=79_000)
    result = jdiag.run("report", path, "--format", "folded")
    assert f"have {OMITTED} in the middle" in words(result.stderr)

    totals, shortened = collections.Counter(), 0
    for line in result.stdout.splitlines():
        frames, _, value = line.rpartition(" ")
        totals[frames.rpartition(";")[2]] += int(value)
        shortened += OMITTED in frames
        assert value != "1000000" or frames.count(";") == 140, "a heavy stack stays whole"
    assert totals == expected
    assert 0 < shortened < 55_000


def test_a_folded_file_with_more_lines_than_the_table_has_rows_is_exact(jdiag):
    path = jdiag.folder / "long.folded"
    path.write_text("a.A.main;a.B.run 1\na.A.main;a.C.run 2\n" * 1_100_000)
    result = jdiag.run("report", path, "--format", "folded")
    assert Folded(result.stdout).stacks == {("a.A.main", "a.B.run"): 1_100_000,
                                            ("a.A.main", "a.C.run"): 2_200_000}
    assert not result.stderr
