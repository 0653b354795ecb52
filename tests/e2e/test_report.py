"""The filters and formats of `report`, on one capture of a service with a lock convoy."""

import gzip
import re
import shutil

import pytest

from support.jvms import QUICK_START, SMALL_TLABS

PROFILES = ["cpu", "wall", "alloc", "lock"]
RANGES = [["--to", "1s"], ["--from", "1s", "--to", "2.5s"], ["--from", "2.5s"]]


@pytest.fixture(scope="module")
def capture(shared_jdiag, shared_jvms):
    service = shared_jvms.quote_service("lock-convoy", options=[*QUICK_START, *SMALL_TLABS])
    made = shared_jdiag.capture(service.pid, "-d", "4s", "--alloc-interval", "16k")
    service.stop()
    return made


@pytest.mark.jvmti
def test_json_has_the_promised_fields(capture):
    report = capture.report("--json").json
    assert report == {key: value for key, value in capture.json.items() if key != "artifact"}
    assert report["format"] == 1
    assert {"kind", "severity", "share", "title", "causes", "evidence", "next"} <= set(
        report["findings"][0])
    assert {"id", "started", "seconds", "level", "complete"} <= set(report["capture"])
    assert {"pid", "java_version"} <= set(report["target"])
    assert set(report["profiles"]) == {*PROFILES, "live"}
    for profile in report["profiles"].values():
        assert {"samples", "total", "unit", "engine", "lost", "broken"} <= set(profile)
    assert len(report["dumps"]) == 3
    for dump in report["dumps"]:
        assert dump["threads"] > sum(dump["states"].values()) > 0 == dump["deadlocks"]


@pytest.mark.jvmti
def test_text_names_the_convoy_within_100_columns(capture):
    text = capture.report("--details").stdout
    assert max(map(len, text.splitlines())) <= 100
    for title in ("CPU", "WALL CLOCK", "ALLOCATION", "LOCK WAITS", "THREAD DUMPS", "Samples:"):
        assert f"\n{title}" in text
    assert re.search(r"\d+ threads BLOCKED, such as http-.*\n.*RateCache\.get:\d+", text)
    assert re.search(r"classes of lock\n.*QuoteService\$RateCache\n", text)


def test_text_of_one_profile_has_no_other(capture):
    text = capture.report("--profile", "wall").stdout
    assert "WALL CLOCK" in text and "LOCK WAITS" not in text and "THREAD DUMPS" not in text


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.jvmti
def test_folded_agrees_with_json(capture, profile):
    told = capture.json["profiles"][profile]
    assert capture.folded(profile).total == told["total"] > 0
    assert capture.folded(profile, "--value", "samples").total == told["samples"]


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.jvmti
def test_time_ranges_add_up(capture, profile):
    parts = [capture.folded(profile, *bounds).total for bounds in RANGES]
    assert sum(parts) == capture.json["profiles"][profile]["total"] > 0


def test_every_time_range_has_its_part_of_a_threads_time(capture):
    parts = [capture.folded("wall", "--thread", "rate-*", *bounds).total for bounds in RANGES]
    assert parts == pytest.approx([1e9, 1.5e9, 1.5e9], rel=0.05)


def test_a_thread_in_a_time_range(capture):
    filters = ["--thread", "rate-*", "--from", "1s", "--to", "3s"]
    threads = capture.folded("wall", "--by-thread", *filters).by_root()
    assert threads == {"[rate-refresher]": pytest.approx(2e9, rel=0.02)}
    told = capture.report("--json", *filters).json
    assert told["profiles"]["wall"]["total"] == threads["[rate-refresher]"]
    assert [dump["threads"] for dump in told["dumps"]] == [1]
    text = capture.report(*filters).stdout
    assert "Showing only threads 'rate-*' from 1s until 3s" in text


@pytest.mark.parametrize("filters, warning", [
    (["--thread", "rate"], "no thread matches 'rate'"), (["--from", "1h"], "past the end"),
])
def test_a_filter_that_leaves_nothing_is_explained(capture, filters, warning):
    result = capture.report("--format", "folded", *filters)
    assert result.stdout == "" and warning in result.stderr
    text = capture.report(*filters, "--fail-on", "warning", status=3).stdout
    assert "Nothing to analyse" in text and "No fault" not in text and "no sign of" not in text
    assert capture.report(*filters, "--json").json["verdict"]["not_seen"] == []


def test_a_time_range_of_thread_dumps_is_empty_only_between_them(jdiag, jvms, tmp_path):
    dump = jdiag.run("threaddump", jvms.target("idle:2").pid).stdout
    log = tmp_path / "two.txt"
    log.write_text("".join(re.sub(r"\d\d:\d\d:\d\d", time, dump, count=1)
                           for time in ("10:00:00", "10:00:05")))
    command = ("report", log, "--fail-on", "critical")
    assert "Nothing to analyse" not in jdiag.run(*command, "--from", "5s").stdout
    between = jdiag.run(*command, "--from", "1s", "--to", "2s", status=3)
    assert "Nothing to analyse" in between.stdout


def test_by_thread_lists_a_pool_as_one(capture):
    text = capture.report("--profile", "wall", "--by-thread", "--idle").stdout
    samples, threads = re.search(r"top threads\n.*% +([\d,]+)  http-\S+-exec-N \((\d+) threads\)",
                                 text).groups()
    pool = capture.folded("wall", "--thread", "http-*-exec-*", "--by-thread", "--value", "samples")
    assert int(samples.replace(",", "")) == pool.total
    assert int(threads) == len({root.split()[0].rstrip("]") for root in pool.by_root()})


def test_a_name_that_misleads_gets_a_warning(jdiag, jvms, capture, tmp_path):
    assert "add --format html" in capture.report("-o", tmp_path / "r.html").stderr
    pid = jvms.target("idle:2").pid
    said = jdiag.run("threaddump", pid, "--redact", "-o", "dump.txt").stderr
    assert "encrypted artifact, not a .txt file" in said
    heap = ("heapdump", pid, "--plaintext", "--reason", "test", "--yes")
    assert "gzipped heap dump" in jdiag.run(*heap, "-o", "heap.hprof").stderr
    said = jdiag.run(*heap, "--histogram", "-o", "classes.txt").stderr
    assert "not a .txt file" in said and "gzipped heap dump" not in said
    assert "jdiag attach" in jdiag.run("report", "4711", status=1).stderr


def test_a_directory_says_what_it_has_that_was_not_read(capture, tmp_path):
    assert "name the artifact itself" in capture.jdiag.run("report", capture.extract()).stdout
    shutil.copy(capture.path, tmp_path)
    shutil.copy(capture.extract() / "threads" / "001.txt", tmp_path)
    assert "artifacts were skipped" in capture.jdiag.run("report", tmp_path).stderr


def test_threads_are_the_dumps_of_the_artifact(capture):
    members = [path.read_text() for path in sorted((capture.extract() / "threads").iterdir())]
    assert capture.report("--format", "threads").stdout == "".join(members)
    between = f"{round(sum(dump['at_seconds'] for dump in capture.json['dumps'][:2]) * 500)}ms"
    assert capture.report("--format", "threads", "--to", between).stdout == members[0]
    assert "no thread dump" in capture.report("--format=threads", "--from=1h", status=1).stderr


def test_pprof_goes_to_a_private_file_and_never_to_a_terminal(capture, terminal, tmp_path):
    path = tmp_path / "wall.pb.gz"
    capture.report("--format", "pprof", "--profile", "wall", "-o", path)
    assert path.stat().st_mode & 0o777 == 0o600
    assert b"rate-refresher" in gzip.decompress(path.read_bytes())
    assert "terminal" in capture.report("--format=pprof", stdout=terminal.device, status=2).stderr
    assert terminal.text() == ""


def test_the_output_does_not_replace_the_artifact(capture):
    before = capture.path.read_bytes()
    assert "already exists" in capture.report("-o", capture.path, status=1).stderr
    assert capture.path.read_bytes() == before


def test_a_profile_that_was_not_taken_is_an_error(jdiag, jvms, tmp_path):
    capture = jdiag.capture(jvms.target().pid, "--wall", "500ms")
    result = capture.report("--profile", "cpu", "-o", tmp_path / "out", status=1)
    assert "no cpu profile" in result.stderr and "it has: wall" in result.stderr
    assert list(tmp_path.iterdir()) == []
    assert "Target.burn" in capture.report("--format", "folded").stdout
