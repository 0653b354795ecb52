"""Dumps and profiles that other people's tools made, against the values that come with them."""

import csv
import gzip
import re

import pytest

from support import dumps
from support.folded import Folded

STATES = ("NEW", "RUNNABLE", "BLOCKED", "WAITING", "TIMED_WAITING", "TERMINATED")


def rows(folder):
    with (folder / "expected.tsv").open() as table:
        found = list(csv.DictReader(table, delimiter="\t"))
    assert found
    return found


@pytest.fixture(scope="module")
def expected(corpus):
    """The counts of each dump, by the path of its file."""
    counts = {}
    for row in rows(corpus / "threaddumps"):
        states = {state: int(row[state]) for state in STATES if int(row[state])}
        counts.setdefault(corpus / "threaddumps" / row["file"], []).append(
            (int(row["threads"]), states, int(row["jvm_deadlocks"].replace("-", "0"))))
    return counts


def text_of(path):
    data = path.read_bytes()
    return data.decode("utf-16-le" if b"\0" in data else "utf-8", "replace").replace("\r", "")


def small_files(expected):
    return [path for path in expected if path.stat().st_size < 64_000]


def test_every_dump_gives_its_counts(jdiag, expected):
    for path, counts in expected.items():
        report = jdiag.run("report", path, "--json").json
        assert dumps.counts(report) == counts, path.name
        assert report["capture"]["level"] == "file" and report["capture"]["complete"]
        assert not any(dump["withheld_lines"] for dump in report["dumps"]), path.name


def test_a_redacted_dump_has_the_same_counts_times_stacks_and_locks(jdiag, expected):
    def code(text):
        return re.findall(r"^\t(?:at [^(]*|- .*)", dumps.without_scripts(text), re.M)

    for path in expected:
        redacted = jdiag.run("redact", path).data
        before = jdiag.run("report", path, "--json").json
        after = jdiag.run("report", "-", "--json", input=redacted).json
        for part in ("capture", "target", "dumps"):
            assert after[part] == before[part], path.name
        assert [(row["kind"], row["severity"]) for row in after["findings"]] == [
            (row["kind"], row["severity"]) for row in before["findings"]], path.name
        assert code(dumps.printed(jdiag, redacted)) == code(dumps.printed(jdiag, path.read_bytes()))


@pytest.mark.parametrize("saving", dumps.SAVED_FORMS)
def test_a_dump_that_is_saved_another_way_is_the_same(jdiag, expected, saving):
    def without_gaps(text):
        return re.sub(r"\n+", "\n", text)

    for path in small_files(expected):
        saved = dumps.SAVED_FORMS[saving](text_of(path))
        assert without_gaps(dumps.printed(jdiag, saved)) == without_gaps(
            dumps.printed(jdiag, path.read_bytes())), path.name


@pytest.mark.parametrize("logging", dumps.LOG_FORMATS)
def test_a_dump_in_a_log_is_the_same(jdiag, expected, logging):
    for path in small_files(expected):
        if path.suffix != ".json":
            logged = dumps.printed(jdiag, dumps.LOG_FORMATS[logging](text_of(path)))
            assert logged == dumps.printed(jdiag, path.read_bytes()), path.name


def test_a_dump_whose_banner_was_not_copied(jdiag, expected):
    for path in small_files(expected):
        if path.suffix != ".json":
            text = text_of(path)
            threads = text[text.index('\n"'):].encode()
            report = jdiag.run("report", "-", "--json", input=threads).json
            assert dumps.counts(report) == expected[path], path.name


def test_several_files_are_one_series_in_order_of_time(jdiag, expected):
    paths = [path for path in expected if path.name.startswith("watson-")]
    report = jdiag.run("report", *reversed(paths), "--json").json
    assert dumps.counts(report) == [expected[path][0] for path in paths]
    assert [dump["at_seconds"] for dump in report["dumps"]] == [0, 8, 24]
    assert report["capture"]["seconds"] == 24
    assert report["target"]["java_version"] == "11.0.11"


def test_every_profile_gives_its_totals(jdiag, corpus):
    for row in rows(corpus / "profiles"):
        data = (corpus / "profiles" / row["file"]).read_bytes()
        totals = [int(total) for total in row["totals"].split(",")]
        for saved in (data, gzip.compress(data)):
            [profile] = jdiag.run("report", "-", "--json", input=saved).json["profiles"].values()
            assert (profile["samples"], profile["total"]) == (totals[0], totals[-1]), row["file"]
            assert profile["unit"] == row["sample_types"].split("/")[-1]

        folded = Folded(jdiag.run("report", "-", "--format", "folded", input=data).stdout)
        assert folded.total == totals[-1]
        if row["format"] == "folded":  # pprof keeps apart what differs only in lines or labels
            assert len(folded.stacks) == int(row["stacks"])
            assert not any("/" in frame for stack in folded.stacks for frame in stack)
