"""jdiag diff: on recorded captures of a service, and on profiles whose true levels are known."""

import itertools
import shutil

import pytest

from support import profiles, recorded
from support.profiles import MS, SECOND, Sample
from support.program import Capture

ROOT = "java.lang.Thread.run;shop.Server.handle"
TEN = {f"{ROOT};shop.Step{i}.run;shop.Work.spin": 0.1 for i in range(10)}
PLANTED = f"{ROOT};shop.Step3.run;shop.Work.spin"

_numbers = itertools.count()


def cpu(jdiag, cores, seconds=60, hertz=100):
    seed = next(_numbers)
    return profiles.write(jdiag.folder / f"{seed}.pb", "cpu", seconds,
                          profiles.steady(cores, seconds, hertz, seed))


def folded(jdiag, stacks):
    path = jdiag.folder / f"{next(_numbers)}.folded"
    path.write_text("".join(f"{stack} {round(value)}\n" for stack, value in stacks.items()))
    return path


def changes(jdiag, before, after, *options):
    """Each change as "+frame" or "-frame"."""
    return [("+" if change["after"] > change["before"] else "-") + change["frame"]
            for change in jdiag.run("diff", before, after, "--json", *options).json["changes"]]


@pytest.fixture(autouse=True)
def same_seeds_in_any_order():
    global _numbers
    _numbers = itertools.count()


@pytest.fixture(scope="module")
def captures(shared_jdiag):
    made = {}
    for scenario in ("healthy", "json-churn", "deadlock"):
        path = shutil.copy(recorded.path_of(f"quote-{scenario}"), shared_jdiag.folder / scenario)
        made[scenario] = Capture(shared_jdiag, path, shared_jdiag.run("report", path, "--json"))
    return made


def test_json_churn_is_named_first(shared_jdiag, captures):
    paths = captures["healthy"].path, captures["json-churn"].path
    report = shared_jdiag.run("diff", *paths, "--json", "--fail-on", "critical", status=5).json
    assert report["changes"][0]["frame"] == "QuoteService$QuoteRenderer.deepCopy"
    assert report["changes"][0]["caller"] == "QuoteService$QuoteRenderer.render"
    shares = [change["share"] for change in report["changes"]]
    assert shares == sorted(shares, reverse=True)
    assert not [change for change in report["changes"] if "doGet" in change["frame"]]
    assert report["comparison"]["figures"]["allocation_rate"]["severity"] == "warning"
    assert {"threads", "cpu", "gc_pauses"} <= set(report["comparison"]["figures"])
    assert [finding["change"] for finding in report["comparison"]["findings"]] == ["new"]
    assert report["findings"] == captures["json-churn"].json["findings"]
    assert report["before"]["capture"] == captures["healthy"].json["capture"]

    text = shared_jdiag.run("diff", *paths).stdout
    assert "1. CRITICAL  QuoteService$QuoteRenderer.deepCopy\n" in text
    assert max(map(len, text.splitlines())) <= 100


def test_a_fixed_fault_is_listed_as_cheaper_and_gone(shared_jdiag, captures):
    report = shared_jdiag.run("diff", captures["json-churn"].path, captures["healthy"].path,
                              "--json").json
    assert report["changes"][0]["frame"].endswith("deepCopy")
    assert report["changes"][0]["severity"] == "note"
    assert [finding["change"] for finding in report["comparison"]["findings"]] == ["gone"]


def test_a_fault_that_both_have_passes_and_a_new_one_does_not(shared_jdiag, captures):
    healthy, deadlock = captures["healthy"].path, captures["deadlock"].path
    same = shared_jdiag.run("diff", deadlock, deadlock, "--fail-on", "warning").stdout
    assert "No change beyond sampling noise" in same and "same  CRITICAL  Deadlock" in same
    assert "new   CRITICAL  Deadlock" in shared_jdiag.run(
        "diff", healthy, deadlock, "--fail-on", "critical", status=5).stdout


def test_directories_of_thread_dumps_are_compared(jdiag, captures):
    before, after = (captures[name].extract() / "threads" for name in ("healthy", "deadlock"))
    report = jdiag.run("diff", before, after, "--json", "--fail-on", "warning", status=5).json
    assert report["comparison"]["profiles"]["dumps"]["after"] == pytest.approx(17, abs=2)
    assert report["comparison"]["findings"][0]["kind"] == "deadlock"


@pytest.mark.parametrize("form", ["folded", "pprof", "jfr"])
def test_a_capture_does_not_differ_from_its_export(shared_jdiag, captures, form):
    capture = captures["json-churn"]
    exported = capture.report("--format", form, "--profile", "cpu").data
    report = shared_jdiag.run("diff", capture.path, "-", "--json", "--profile", "cpu",
                              input=exported).json
    assert [change for change in report["changes"] if "QuoteService" in change["frame"]] == []


def test_a_fifth_more_in_a_tenth_is_found_whatever_the_durations_and_rates(jdiag):
    before, after = cpu(jdiag, TEN, 600, 100), cpu(jdiag, {**TEN, PLANTED: 0.12}, 100, 500)
    [change] = jdiag.run("diff", before, after, "--json", "--fail-on", "warning",
                         status=5).json["changes"]
    assert [change[key] for key in ("profile", "frame", "unit")] == [
        "cpu", "shop.Step3.run", "cores"]
    assert (change["before"], change["after"]) == pytest.approx((0.1, 0.12), rel=0.04)
    jdiag.run("diff", before, after, "--fail-on", "critical")
    jdiag.run("diff", after, before, "--fail-on", "warning")
    assert "(enough to detect +" in jdiag.run("diff", before, after, "--to", "5s").stdout
    assert changes(jdiag, before, after, "--to", "5s") == []


def test_sampling_noise_is_not_listed_among_many_frames(jdiag):
    many = {f"{ROOT};shop.Step{i % 60}.run;shop.Part{i}.run": 0.4 / (1 + i) ** 0.7
            for i in range(300)}
    paths = [cpu(jdiag, many, 2 + 9 * (i % 2)) for i in range(41)]
    assert sum(bool(changes(jdiag, *pair)) for pair in zip(paths, paths[1:])) <= 1


def test_a_machine_that_is_a_little_slower_is_no_change(jdiag):
    slower = {stack: level * 1.18 for stack, level in TEN.items()}
    assert changes(jdiag, cpu(jdiag, TEN, 400), cpu(jdiag, slower, 400)) == []


def test_twice_the_load_starts_where_the_calls_fan_out(jdiag):
    own = {f"{ROOT};shop.Step{i}.run": 0.1 for i in range(10)}
    assert changes(jdiag, cpu(jdiag, own), cpu(jdiag, {stack: 0.2 for stack in own})) == [
        "+shop.Server.handle"]


@pytest.mark.parametrize("more, expected", [
    ({f"{ROOT};shop.A.outer;shop.A.inner;java.util.HashMap.get": 1}, ["+shop.A.inner"]),
    ({f"{ROOT};shop.A.run": 2, f"{ROOT};shop.B.run": 1}, ["+shop.A.run", "+shop.B.run"]),
    ({f"{ROOT};shop.Step{i}.run;java.util.TreeMap.get": 0.04 for i in range(10)},
     ["+java.util.TreeMap.get"]),
    ({f"{ROOT};shop.A.walk;shop.A.walk;shop.A.walk": 0.5, PLANTED: 1e-9},
     ["+shop.A.walk", "-shop.Step3.run"]),
    ({**{stack: 0.04 for stack in TEN}, f"{ROOT};shop.A.run": 0.1},
     ["-shop.Work.spin", "+shop.A.run"]),
], ids=["chain", "two causes", "a library from many places", "recursion and vanished code",
        "a rise within a fall"])
def test_the_frame_where_it_starts_is_named(jdiag, more, expected):
    assert changes(jdiag, cpu(jdiag, TEN), cpu(jdiag, {**TEN, **more})) == expected


@pytest.mark.parametrize("old, new", [
    ("Thread.run;", "Thread.run;java.lang.Thread.runWith;"),
    ("shop.Server.handle", "shop.Filter.apply;shop.Filter.next;shop.Server.handle"),
    ("shop.Server.handle", "shop.Server.serve"), ("shop.Step5.run", "shop.Step5.go")])
def test_a_frame_that_is_added_or_renamed_hides_nothing_and_is_no_change(jdiag, old, new):
    def edited(cores):
        return cpu(jdiag, {stack.replace(old, new): level for stack, level in cores.items()})

    before = cpu(jdiag, TEN)
    assert changes(jdiag, before, edited(TEN)) == changes(jdiag, edited(TEN), before) == []
    assert changes(jdiag, before, edited({**TEN, PLANTED: 0.3})) == ["+shop.Step3.run"]


def test_no_file_differs_from_itself(jdiag, corpus):
    refused = {"jmc-jdk8u292.jfr": "no common profile",
               "jmc-oracle8u60-v0.9-gzipped.jfr": "format 0.9"}
    for name, cause in refused.items():
        assert cause in jdiag.run("diff", *[corpus / "jfr" / name] * 2, status=1).stderr

    paths = [path for pattern in ("*.jfr", "*.pprof") for path in corpus.rglob(pattern)
             if path.name not in refused]
    assert len(paths) >= 5
    for path in paths:
        report = jdiag.run("diff", path, path, "--json", "--fail-on", "warning").json
        assert report["changes"] == [], path.name


def test_pseudonyms_do_not_differ(jdiag):
    path = folded(jdiag, {"shop.Main.run;[libvelmorano.so]": 5000, "shop.Main.run": 5000})
    assert "anon_" in jdiag.run("report", path, "--format", "folded").stdout
    assert changes(jdiag, path, path) == []


def test_one_long_wait_is_one_observation(jdiag):
    def wall(spans):
        samples = [Sample(tuple(f"{ROOT};shop.Cart.{method}".split(";")), start, length, thread,
                          length, "BLOCKED", length // (10 * MS))
                   for method, thread, start, length in spans]
        return profiles.write(jdiag.folder / f"{next(_numbers)}.pb", "wall", 30, samples)

    usual = [("add", "a", i * 100 * MS, 100 * MS) for i in range(300)]
    one = [("pay", "b", 0, 15 * SECOND)]
    many = [("pay", "b", i * 100 * MS, 50 * MS) for i in range(300)]
    together = [("pay", f"b{i}", 10 * SECOND, 50 * MS) for i in range(300)]
    assert changes(jdiag, wall(usual), wall(usual + one)) == []
    assert changes(jdiag, wall(usual), wall(usual + together)) == []
    assert changes(jdiag, wall(usual), wall(usual + many)) == ["+shop.Cart.pay"]


def test_generated_names_are_the_same_in_both(jdiag):
    def run(n, address):
        return folded(jdiag, {f"shop.Main.run;{name}": 5000 for name in [
            f"shop.A$$Lambda${n}/0x0000{address}.run;shop.A.lambda$save${n}",
            f"jdk.proxy{n}.$Proxy{n}.find",
            f"jdk.internal.reflect.GeneratedMethodAccessor{n}.invoke",
            f"shop.B$$EnhancerBySpringCGLIB$${address}.pay", f"shop.C$HibernateProxy$Zx{n}q.id",
            f"java.lang.invoke.LambdaForm$MH/0x{address}.invoke", f"shop.DKt.sum$lambda-{n}"]})

    assert changes(jdiag, run(1, "7fa0c1"), run(23, "8be4d2")) == []
    numbered = [folded(jdiag, {"a.Main.run;a.Rest.run": 9000, f"a.Main.run;a.Sha{n}.step1": 1000})
                for n in (1, 2)]
    assert sorted(changes(jdiag, *numbered)) == ["+a.Sha2.step1", "-a.Sha1.step1"]


def test_files_without_a_duration_are_compared_by_share(jdiag):
    before = folded(jdiag, {stack: 5000 for stack in TEN})
    after = folded(jdiag, {**{stack: 15000 for stack in TEN}, f"{ROOT};shop.New.run": 150000})
    [change] = jdiag.run("diff", before, after, "--json").json["changes"]
    assert [change[key] for key in ("frame", "before", "after", "unit")] == [
        "shop.New.run", 0, 0.5, "share"]
    assert changes(jdiag, after, before) == ["-shop.New.run"]
    two = [folded(jdiag, {f"{ROOT};shop.Pay.run": pay, f"{ROOT};shop.Search.run": 5e9})
           for pay in (5e9, 25e9)]
    assert changes(jdiag, *two) == ["+shop.Pay.run"]


def test_nanoseconds_in_folded_stacks_do_not_pass_for_samples(jdiag):
    many = {f"{ROOT};shop.Part{i}.run": 0.2 / (1 + i) for i in range(100)}
    paths = [jdiag.folder / name for name in "ab"]
    for path in paths:
        jdiag.run("report", cpu(jdiag, many, 5), "--format", "folded", "-o", path)
    assert changes(jdiag, *paths) == []


def test_fail_on_does_not_pass_for_lack_of_anything_to_compare(jdiag, captures):
    one = cpu(jdiag, TEN, 5)
    for arguments, words in [
            ([one, captures["healthy"].extract() / "threads"], "BEFORE has cpu; AFTER has thread"),
            ([one, one, "--profile", "lock"], "no lock profile"),
            ([one, one, "--thread", "nobody"], "no thread matches"),
            ([captures["healthy"].extract() / "cpu.pb.gz", one, "--thread", "http-*"], "in AFTER"),
            ([one, folded(jdiag, {ROOT: 9}), "--to", "1s"], "have timestamps"),
            ([one, one, "--from", "1m"], "widen"), ([one, "absent"], "absent")]:
        assert words in jdiag.run("diff", *arguments, "--fail-on", "warning", status=1).stderr
