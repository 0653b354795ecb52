"""report and diff on many artifacts."""

import collections
import re
import shutil

import pytest
from pytest import approx

from support.artifacts import stored
from support.process import wait_until

PHASES = "sampling/Phases.java"


def capture_together(jdiag, jvms, seconds):
    (jdiag.folder / "all").mkdir()
    jdiag.run("keygen")
    running = [jdiag.start("attach", jvm.pid, "-d", seconds, "-o", f"all/{i}.tar.age", "--label",
                           f"pod=orders-{i}", "--label", f"version=1.{i // 3}")
               for i, jvm in enumerate(jvms)]
    for process in running:
        jdiag.finish(process)
    for jvm in jvms:
        jvm.stop()


@pytest.fixture(scope="module")
def fleet(shared_jdiag, shared_jvms):
    """Its tests are all marked `alone`, so that it is made once, and the hot JVM gets a core."""
    capture_together(shared_jdiag, [shared_jvms.start(PHASES, *["hot"] * (i == 3))
                                    for i in range(5)], "3s")
    return shared_jdiag


def outliers(report):
    return [replica["name"] for replica in report["fleet"]["replicas"] if replica["differs"]]


@pytest.mark.alone
def test_the_replica_with_the_fault_is_named_with_its_cause(fleet):
    report = fleet.run("report", "all", "--json", "--fail-on", "warning", status=5).json
    differs, cause = report["findings"]
    assert outliers(report) == ["orders-3"] and differs["title"].startswith("orders-3 differs")
    assert (differs["kind"], cause["kind"]) == ("replica-differs", "hot-code")
    assert differs["causes"][0] == cause["causes"][0] == "Phases.recalculate"
    text = fleet.run("report", "all").stdout
    assert "5 artifacts of 5 JVMs" in text and max(map(len, text.splitlines())) <= 100
    assert "orders-3 differs" in fleet.run("report", "all", "--format", "html").stdout


@pytest.mark.thorough
@pytest.mark.parametrize("fault, cause", [("regex", "ReferenceValidator.validate"),
                                          ("lock-convoy", "RateCache.refresh"),
                                          ("slow-downstream", "CreditClient.fetchScore")])
def test_the_same_of_a_real_service(jdiag, jvms, fault, cause):
    services = [jvms.quote_service(fault if i == 1 else "healthy", options=["-Dload.rate=40"])
                for i in range(5)]
    capture_together(jdiag, services, "10s")
    report = jdiag.run("report", "all", "--json").json
    assert outliers(report) == ["orders-1"]
    assert any(name.endswith(cause) for name in report["findings"][0]["causes"])


@pytest.mark.alone
def test_healthy_replicas_do_not_differ(fleet):
    report = fleet.run("report", "all", "--label", "pod=orders-[0124]", "--json").json
    assert (report["fleet"]["artifacts"], report["findings"]) == (4, [])


@pytest.mark.parametrize("profile", ["cpu", "wall"])
@pytest.mark.alone
def test_the_merge_is_the_sum_of_its_parts(fleet, profile):
    def stacks(*paths):
        sums = collections.Counter()
        for path in paths:
            text = fleet.run("report", path, "--format", "folded", "--profile", profile,
                             "--by-thread").stdout
            for stack, _, weight in (line.rpartition(" ") for line in text.splitlines()):
                sums[stack] += int(weight)
        return sums

    assert stacks("all") == stacks(*(fleet.folder / "all").iterdir()) != {}


@pytest.mark.alone
def test_thread_dumps_are_merged_whole(fleet):
    def dumps(*paths):
        return fleet.run("report", *paths, "--format", "threads").stdout

    first, second = "all/0.tar.age", "all/3.tar.age"
    assert dumps(first, second) == dumps(first) + dumps(second)


@pytest.mark.alone
def test_diff_compares_two_selections_from_one_directory(fleet):
    result = fleet.run("diff", "all", "all", "--before", "version=1.0", "--after", "version=1.1",
                       "--fail-on", "warning", status=5)
    assert "Phases.recalculate" in result.stdout


@pytest.mark.parametrize("words, status, said", [
    ("--since 1h", 0, "5 artifacts"),
    ("--since 2020-01-01 --until 2200-01-01T00:00", 0, "5 artifacts"),
    ("--label version=1.1 --label service=Phases", 0, "2 artifacts"),
    ("--label pod=orders-3", 0, "1 working"),
    ("--until 1h", 1, "match none of 5 artifacts"),
    ("--label team=a", 1, "match none of 5 artifacts"),
    ("--since yesterday", 2, "needs an age or a date"),
])
@pytest.mark.alone
def test_artifacts_are_chosen_by_time_and_label(fleet, words, status, said):
    result = fleet.run("report", "all", *words.split(), status=status)
    assert said in result.stdout + result.stderr


@pytest.mark.alone
def test_a_bad_file_is_skipped_in_a_directory_but_not_if_it_is_named(fleet, jdiag):
    folder = shutil.copytree(fleet.folder / "all", jdiag.folder / "mixed")
    (folder / "notes.txt").write_text("to do\n")
    (folder / "0.tar.age").write_bytes((folder / "0.tar.age").read_bytes()[:-9])
    result = jdiag.run("report", folder, "-i", fleet.identity, "--json")
    assert result.json["fleet"]["artifacts"] == 4 and not result.json["capture"]["complete"]
    assert result.stderr.count("skipped") == 1 and "0.tar.age" in result.stderr
    for name in ("0.tar.age", "notes.txt"):
        assert name in jdiag.run("report", folder / "1.tar.age", folder / name, "-i",
                                 fleet.identity, status=1).stderr


@pytest.mark.parametrize("operands", [("-", "a"), ("a", "-")])
def test_an_artifact_from_a_pipe_is_merged_with_others(jdiag, operands):
    path = stored(jdiag, "attach.tar.age", "a")
    piped = jdiag.run("report", *operands, "--json", input=path.read_bytes()).json
    assert piped["fleet"]["artifacts"] == 2
    assert piped["profiles"] == jdiag.run("report", "a", "a", "--json").json["profiles"]


@pytest.mark.alone
def test_an_expired_artifact_is_skipped(fleet, jdiag):
    folder = shutil.copytree(fleet.folder / "all", jdiag.folder / "mixed")
    fleet.run("redact", "all/3.tar.age", "--retain", "1s", "-o", folder / "old.tar.age")
    (folder / "3.tar.age").unlink()
    wait_until(lambda: fleet.run("inspect", folder / "old.tar.age", "--json").json[0]["expired"],
               "its expiry")
    text = fleet.run("report", folder).stdout
    assert "1 artifact had expired" in text and "recalculate" not in text


def test_steady_growth_is_flagged(jdiag, jvms):
    jdiag.run("watch", jvms.start(PHASES, "threads").pid, "--every", "1s", "-d", "7s")
    report = jdiag.run("report", ".", "--json").json
    assert [finding["title"] for finding in report["findings"]
            if finding["kind"] == "steady-growth"] == ["Steady growth of threads"]
    threads = [count for count in report["fleet"]["trend"]["threads"] if count]
    assert threads == sorted(threads) and threads[-1] - threads[0] > 50
    text = jdiag.run("report", ".").stdout
    row = re.search(r"^Trends .*\n(?:.*\n)*? *threads +(.*)", text, re.M)[1]
    assert [int(cell) for cell in row.split() if cell != "-"] == approx(threads, abs=1)
