"""Captures that meet an end or a limit: of the JVM, the disk, a budget or a cgroup."""

import json
import signal

import pytest

from support.process import wait_until, wait_until_sampled
from support.program import Capture

MIB = 1 << 20


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["exit", "kill"])
def test_what_was_collected_outlives_the_jvm(jdiag, jvms, number):
    jvm = jvms.target()
    path = jdiag.folder / "a.tar.age"
    process = jdiag.start("attach", jvm.pid, "-d", "60s", "--json", "-o", path)
    wait_until_sampled(jvm.pid)
    beats = jvm.output().count("BEAT")
    wait_until(lambda: jvm.output().count("BEAT") > beats + 7, "some samples")
    jvm.process.send_signal(number)

    capture = Capture(jdiag, path, jdiag.finish(process, status=3, timeout=20))
    assert capture.json["target"]["condition"] == "exited"
    assert capture.folded("cpu").under("Target.burn") > 0
    assert capture.json["dumps"]
    assert "the JVM exited after" in capture.report().stdout


def test_a_full_disk_gives_a_clear_error_and_no_broken_file(node):
    jvm = node.target("idle:2")
    node.run("sh", "-c", "mkdir /small && mount -t tmpfs -o size=8k small /small")
    result = node.jdiag("attach", jvm.pid, "-d", "500ms", "-o", "/small/a.tar.age", status=1)
    assert "No space left on device" in result.stderr
    assert node.run("ls", "-A", "/small") == ""


def test_past_the_pause_budget_a_series_is_read_and_stays_whole(jdiag, jvms):
    jvm = jvms.target("idle:500")
    series = ("threaddump", jvm.pid, "--attach", "--count", 3, "--every", "100ms", "--json")
    read = jdiag.run(*series, "--policy", jdiag.policy(pause="1ms"), status=3)
    assert (len(read.json["dumps"]), read.json["capture"]["level"]) == (3, "outside")
    assert "more than the pause budget" in " ".join(read.stderr.split())
    asked = jdiag.run(*series, "--policy", jdiag.policy(pause="20s")).json
    assert (len(asked["dumps"]), asked["capture"]["level"]) == (3, "attach")


def test_a_capture_needs_no_pause_budget(jdiag, jvms):
    capture = jdiag.capture(jvms.target("idle:500").pid, "-d", "1s",
                            "--policy", jdiag.policy(pause="1ms"))
    assert len(capture.json["dumps"]) == 3 and "longest_dump_ns" not in capture.json["cost"]


def test_a_dump_walks_the_heap_only_when_asked_to(jdiag, jvms):
    """Listing owned locks walks the heap at a safepoint, which freezes a large service."""
    jvm = jvms.start("targets/Crowded.java", 20_000_000,
                     options=["-Xms1g", "-Xmn700m", "-XX:+UseSerialGC"])

    def pause_ns(*flags):
        return jdiag.run("threaddump", jvm.pid, "--json", *flags).json["cost"]["longest_dump_ns"]

    assert "ownable synchronizers" not in jdiag.run("threaddump", jvm.pid).stdout
    assert "ownable synchronizers" in jdiag.run("threaddump", jvm.pid, "--locks").stdout
    assert min(pause_ns() for _ in range(5)) < pause_ns("--locks") / 2


def group_files(version, used, periods=0, throttled=0, kills=0):
    """A container with half a core, in a pod with 512 MiB, of which 10 MiB are file cache."""
    counts = f"nr_periods {periods}\nnr_throttled {throttled}\n"
    if version == 1:
        return {"cpu.cfs_quota_us": "50000\n", "cpu.cfs_period_us": "100000\n",
                "cpu.stat": f"{counts}throttled_time {throttled * 1000}\n",
                "memory.limit_in_bytes": "9223372036854771712\n",
                "../memory.limit_in_bytes": f"{512 * MIB}\n",
                "memory.usage_in_bytes": f"{used}\n",
                "memory.stat": f"inactive_file 1\ntotal_inactive_file {10 * MIB}\n",
                "memory.oom_control": f"oom_kill_disable 0\nunder_oom 0\noom_kill {kills}\n"}
    return {"cpu.max": "50000 100000\n", "cpu.stat": f"{counts}throttled_usec {throttled}\n",
            "memory.max": "max\n", "../memory.max": f"{512 * MIB}\n",
            "memory.current": f"{used}\n", "memory.stat": f"inactive_file {10 * MIB}\n",
            "memory.events": f"oom 9\noom_kill {kills}\n",
            "cpu.pressure": f"some avg10=0.00 avg60=0.00 avg300=0.00 total={throttled * 2}\n"}


def confine(node, jvm, version, files):
    node.run("sh", "-c", node.fake_cgroup(version, files), "sh", jvm.pid)


@pytest.mark.parametrize("version", [1, 2])
def test_the_cgroups_limits_and_series_are_recorded(node, version):
    jvm = node.target()
    confine(node, jvm, version, group_files(version, 100 * MIB, 100, 10))
    assert f"CPU 0.5, memory 537 MB (cgroup v{version})" in node.jdiag("doctor", jvm.pid).stdout

    capture = node.start_jdiag("attach", jvm.pid, "--cpu", "3s", "--plaintext", "-o", "a.tar")
    wait_until(lambda: jvm.proc("timers").read_text(), "the agent's timers")
    beats = jvm.output().count("BEAT")
    wait_until(lambda: jvm.output().count("BEAT") > beats + 2, "a first reading")
    node.fake_cgroup(version, group_files(version, 200 * MIB, 200, 50, kills=1))
    report = " ".join(node.finish(capture).stdout.split())
    for text in ("of 0.5 cores", "throttled in 40.0% of periods", "Throttled in 40% of periods",
                 "1 OOM kill in its cgroup"):
        assert text in report

    series = json.loads(node.run("sh", "-c", "tar xOf a.tar metrics.json.gz | gunzip"))["series"]
    ends = {row["name"]: (row["values"][0], row["values"][-1]) for row in series}
    assert ends["cgroup_throttled_time"] == (10_000, 50_000)
    assert ends["cgroup_memory"] == (100 * MIB, 200 * MIB)
    assert ends["cgroup_working_set"] == (90 * MIB, 190 * MIB)
    assert ends.get("cgroup_cpu_pressure") == ((20_000, 100_000) if version == 2 else None)


def test_a_series_of_dumps_finds_throttling(node):
    jvm = node.target()
    confine(node, jvm, 2, group_files(2, 100 * MIB, 100, 10))
    series = node.start_jdiag("threaddump", jvm.pid, "--count", 2, "--every", "3s", "--json")
    wait_until(lambda: jvm.proc(f"root/tmp/.java_pid{jvm.pid}").exists(), "the attach socket")
    beats = jvm.output().count("BEAT")
    wait_until(lambda: jvm.output().count("BEAT") > beats + 2, "a first reading")
    node.fake_cgroup(2, group_files(2, 100 * MIB, 200, 50))
    assert "Throttled in 40% of periods" in node.finish(series).stdout


@pytest.mark.parametrize("version", [1, 2])
def test_nothing_is_loaded_into_a_jvm_near_its_memory_limit(node, version):
    jvm = node.target("idle:2")
    confine(node, jvm, version, group_files(version, 510 * MIB))
    result = node.jdiag("attach", jvm.pid, "-d", "500ms", "--json", status=3)
    assert "only 12 MiB below its memory limit" in result.stdout
    assert len(result.json["dumps"]) == 3
    assert "memory-limit" in [finding["kind"] for finding in result.json["findings"]]
    assert "libjdiag" not in jvm.proc("maps").read_text()


def memory_files(version, level, used, limit=None, cache=0):
    names = {1: ("memory.usage_in_bytes", "memory.limit_in_bytes", "total_active_file"),
             2: ("memory.current", "memory.max", "active_file")}[version]
    return {f"{level}/{names[0]}": f"{used * MIB}\n",
            f"{level}/{names[1]}": f"{limit * MIB if limit else -1}\n",
            f"{level}/memory.stat": f"{names[2]} {cache * MIB}\n"}


@pytest.mark.parametrize("version", [1, 2])
def test_page_cache_that_fills_the_limit_is_no_shortage(node, version):
    jvm = node.target("idle:2")
    confine(node, jvm, version, memory_files(version, ".", 1010, limit=1024, cache=810))
    report = node.jdiag("attach", jvm.pid, "--cpu", "500ms", "--json").json
    assert report["capture"]["level"] == "agent"
    assert "memory-limit" not in [finding["kind"] for finding in report["findings"]]


@pytest.mark.parametrize("version, files", [
    *[(version, {**memory_files(version, ".", 3072), **memory_files(version, "..", 4086, 4096)})
      for version in (1, 2)],
    (2, {**memory_files(2, ".", 1000, limit=4096), "memory.high": f"{1010 * MIB}\n"}),
], ids=["sidecar-v1", "sidecar-v2", "memory.high"])
def test_the_tightest_level_decides_what_memory_is_left(node, version, files):
    jvm = node.target("idle:2")
    confine(node, jvm, version, files)
    result = node.jdiag("attach", jvm.pid, "--cpu", "500ms", "--json", status=None)
    assert "only 10 MiB below its memory limit" in result.stdout
    assert "libjdiag" not in jvm.proc("maps").read_text()
    [finding] = [each for each in result.json["findings"] if each["kind"] == "memory-limit"]
    assert ("pod or slice" in finding["evidence"][0]) == ("memory.high" not in files)


def test_limits_that_only_the_host_can_see_count_too(node):
    jvm = node.target("idle:2")
    script = node.fake_cgroup(2, {**memory_files(2, ".", 100),
                                  **memory_files(2, "..", 502, limit=512)})
    node.write("/fake/own", "1 0 0:1 /pod/app /groups/pod/app rw - cgroup2 cgroup2 rw\n")
    node.run("sh", "-c", script.replace("/fake/mountinfo", "/fake/own"), "sh", jvm.pid)
    on_host = ["sh", "-c", 'mount --bind /fake/mountinfo /proc/$$/mountinfo && exec "$@"', "sh"]
    said = node.jdiag("doctor", jvm.pid, within=on_host, status=None).stdout
    assert "only 10 MiB below its memory limit" in " ".join(said.split())


def test_throttling_is_read_where_the_limit_is(node):
    def files(periods, throttled):
        return {"cpu.max": "max 100000\n", "cpu.stat": "nr_periods 0\nnr_throttled 0\n",
                "../cpu.max": "50000 100000\n",
                "../cpu.stat": f"nr_periods {periods}\nnr_throttled {throttled}\n"}

    jvm = node.target()
    confine(node, jvm, 2, files(100, 10))
    capture = node.start_jdiag("attach", jvm.pid, "--cpu", "3s")
    wait_until(lambda: jvm.proc("timers").read_text(), "the agent's timers")
    beats = jvm.output().count("BEAT")
    wait_until(lambda: jvm.output().count("BEAT") > beats + 2, "a first reading")
    node.fake_cgroup(2, files(200, 50))
    assert "Throttled in 40% of periods" in " ".join(node.finish(capture).stdout.split())


def test_jdiag_stops_at_its_own_memory_cap(node):
    jvm = node.target("idle:3000")
    node.write("/work/patient.json", '{"budgets": {"pause": "20s"}}')
    cramped = node.fake_cgroup(2, group_files(2, 510 * MIB)).replace("$1", "$$")
    result = node.jdiag("threaddump", jvm.pid, "--count", "100", "--every", "100ms",
                        "--policy", "patient.json", "-o", "a.tar.age",
                        within=["sh", "-c", f'{cramped} && exec "$@"', "sh"], status=3)
    assert "jdiag reached its own memory limit" in result.stderr
    assert 0 < result.stdout.count("Full thread dump") < 100
    node.jdiag("inspect", "a.tar.age")


def test_near_its_own_memory_cap_jdiag_gives_up_detail_and_goes_on(node):
    jvm = node.java("sampling/SpringLike.java", 200, 1000, 100, 20, options=["-Xmx128m"])
    node.write("/work/generous.json", '{"budgets": {"cpu_percent": 100}}')
    cramped = node.fake_cgroup(2, group_files(2, 466 * MIB)).replace("$1", "$$")
    for seconds in (6, 24):  # a busy machine takes fewer samples
        report = json.loads(node.jdiag(
            "attach", jvm.pid, "--wall", f"{seconds}s", "--wall-interval", "10ms", "--dumps", "0",
            "--policy", "generous.json", "--json", "-o", f"{seconds}.tar.age",
            within=["sh", "-c", f'{cramped} && exec "$@"', "sh"]).stdout)
        wall = report["profiles"]["wall"]
        if wall["thinned"]:
            break
    assert wall["shortened"] and wall["thinned"]
    assert wall["seconds"] == seconds
    assert report["verdict"]["working_threads"] == pytest.approx(200, rel=0.05)
    assert any("were thinned out" in outcome["message"] for outcome in report["outcomes"])
