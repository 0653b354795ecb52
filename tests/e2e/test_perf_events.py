"""CPU and off-CPU profiles from the kernel's perf events, as root and as another user."""

import json
import re
import signal
import subprocess
import time

import pytest
from pytest import approx

from support import perf_events, process
from support.folded import Folded
from support.node import container, user
from support.program import Running

pytestmark = pytest.mark.perf_events

KERNEL = "_[k]"
WORKLOAD = "sampling/InKernel.java"
DUTIES = ("duty-10", "duty-30", "duty-60")


def policy(jdiag, **settings):
    path = jdiag.home / "policy.json"
    path.write_text(json.dumps(settings))
    return "--policy", path


def no_budget(jdiag):
    """Other tests' context switches count for the budget too."""
    return policy(jdiag, budgets={"cpu_percent": 100})


def begin(jdiag, jvm, *options):
    """Returns once an unredacted capture has enabled its perf events."""
    path = jdiag.folder / "running.tar.age"
    started = jdiag.start("attach", jvm.pid, "-d", "10m", "--no-redact", "--dumps", 0, *options,
                          "--json", "-o", path)
    process.wait_until(lambda: perf_events.are_counting(started.pid), "the perf events")
    return Running(jdiag, path, started)


def end(running):
    running.process.send_signal(signal.SIGINT)
    return running.finish(status=3)


def capture_work(jdiag, jvm, *options):
    running = begin(jdiag, jvm, *options)
    jvm.work()
    return end(running)


def engine(capture):
    return capture.json["profiles"]["cpu"]["engine"]


def check_system_calls(cpu):
    """Most of a loop of system calls is in the kernel, above the native and the Java frames."""
    in_loop = cpu.under("InKernel.readZeros")
    assert cpu.under("InKernel.readZeros", "FileInputStream.read", KERNEL) > 0.15 * in_loop > 0
    assert cpu.under("InKernel.readZeros", "vfs_read" + KERNEL) > 0
    for stack in cpu.stacks:
        is_kernel = [frame.endswith(KERNEL) for frame in stack]
        assert is_kernel == sorted(is_kernel), stack


@pytest.mark.every_jdk
def test_a_default_capture_shows_the_kernel_frames_of_system_calls(jdiag, jvms, jdk):
    capture = jdiag.capture(jvms.start(WORKLOAD, "system-calls", jdk=jdk).pid, "-d", "2s")
    assert (capture.json["capture"]["level"], engine(capture)) == ("agent", "perf")
    assert capture.json["profiles"]["wall"]["engine"] == "copy"
    assert "offcpu" not in capture.json["profiles"]
    check_system_calls(capture.folded("cpu"))
    assert capture.folded("cpu").share("[broken") < 0.05


@pytest.mark.parametrize("options", [["--no-agent"], ["--engine", "perf"]], ids=["outside", "perf"])
def test_cpu_samples_need_no_agent_signal_or_pause(jdiag, jvms, options):
    jvm = jvms.start(WORKLOAD, "system-calls")
    capture = jdiag.capture(jvm.pid, "--cpu", "1500ms", "--dumps", 0, *options)
    assert (capture.json["capture"]["level"], engine(capture)) == ("outside", "perf")
    check_system_calls(capture.folded("cpu"))
    assert not process.agent_copies(jvm.pid)
    assert "Attach Listener" not in process.threads(jvm.pid).values()
    assert "longest_thread_hold_ns" not in capture.json["cost"]


@pytest.fixture(scope="module")
def system_calls(shared_jdiag, shared_jvms):
    """Two captures of one JVM: with perf events, and with the agent alone."""
    jvm = shared_jvms.start(WORKLOAD, "system-calls")
    captures = [shared_jdiag.capture(jvm.pid, "--cpu", "2s", *options)
                for options in ([], ["--engine", "copy"])]
    jvm.stop()
    assert list(map(engine, captures)) == ["perf", "copy"]
    return captures


def test_kernel_frames_reach_every_format(system_calls, pprof, default_jdk):
    capture = system_calls[0]
    top = subprocess.run([pprof, "-top", "-nodefraction=0", capture.extract() / "cpu.pb.gz"],
                         capture_output=True, text=True, check=True).stdout
    assert re.search(r" vfs_read$", top, re.M)

    recording = capture.path.with_suffix(".jfr")
    capture.report("--format", "jfr", "-o", recording)
    events = json.loads(subprocess.run(
        [default_jdk.tool("jfr"), "print", "--json", "--stack-depth", "200", "--events",
         "jdk.ExecutionSample", recording], capture_output=True, check=True).stdout)
    assert {frame["type"] for event in events["recording"]["events"]
            for frame in event["values"]["stackTrace"]["frames"]
            if frame["method"]["name"] == "vfs_read"} == {"Kernel"}

    external = capture.folded("cpu", "--policy", "external")
    assert external.under("vfs_read" + KERNEL) > 0 == external.under("InKernel")


def test_the_page_shows_kernel_frames(system_calls, browser):
    page = system_calls[0].path.with_suffix(".html")
    system_calls[0].report("--format", "html", "-o", page)
    browser.open(page)
    assert browser.find_all("#methods [style*='--kernel'], #methods .kernel")


def test_kernel_frames_change_neither_the_blame_nor_a_diff(shared_jdiag, system_calls):
    for capture in system_calls:
        assert KERNEL not in json.dumps(capture.json["findings"])
        assert not [finding for finding in capture.json["findings"]
                    if "InKernel.readZeros" not in json.dumps(finding)
                    and finding["severity"] != "note"]
    for captures in (system_calls, system_calls[::-1]):
        text = shared_jdiag.run("diff", *(capture.path for capture in captures)).stdout
        assert not re.search("vfs_read|do_syscall|entry_SYSCALL", text), text


def test_each_threads_total_is_the_kernels(jdiag, jvms):
    """A timer on each CPU alone would miss by a tenth where threads share the CPUs."""
    jvm = jvms.known("duty")
    running = begin(jdiag, jvm, "--cpu", "--cpu-interval", "2ms")
    before = process.cpu_ns(jvm.pid)
    jvm.work()
    used = process.cpu_ns(jvm.pid) - before
    assert not process.timers(jvm.pid)
    cpu = end(running).by_thread("cpu").by_root()
    for name in DUTIES:
        assert cpu[f"[{name}]"] == approx(used[name], rel=0.05, abs=30e6), name
    assert not [name for name in cpu if "jdiag" in name]


@pytest.mark.parametrize("mode", ["bursts", pytest.param("short", marks=pytest.mark.thorough)])
def test_short_bursts_and_short_threads_are_attributed(jdiag, jvms, mode):
    jvm = jvms.start(WORKLOAD, mode, options=["-XX:CompileCommand=dontinline,InKernel::*"])
    capture = capture_work(jdiag, jvm, "--cpu", "--cpu-interval", "1ms", "--engine", "perf",
                           *no_budget(jdiag))
    cpu, truth = capture.by_thread("cpu"), jvm.figures()
    large, small = cpu.under("InKernel.large"), cpu.under("InKernel.small")
    assert large + small + cpu.under("[broken: not sampled]") == approx(
        truth["large"] + truth["small"], rel=0.1)
    if not capture.json["profiles"]["cpu"]["lost"]:
        assert large + small > 0.95 * (truth["large"] + truth["small"])
    assert large / small == approx(truth["large"] / truth["small"], rel=0.15)
    assert cpu.under("[burst-" if mode == "bursts" else "[a-short", "InKernel.large") > 0.95 * large


def test_threads_have_the_whole_name_that_they_had_at_the_time(jdiag, jvms, jdk):
    capture = capture_work(jdiag, jvms.known("names", jdk=jdk), "--cpu", "--cpu-interval", "2ms",
                           "--no-agent", *no_budget(jdiag))
    cpu = capture.by_thread("cpu")
    for name, task in (("a-name-longer-than-the-kernel's-1", "firstTask"),
                       ("a-name-longer-than-the-kernel's-2", "secondTask"),
                       ("on-first-task", "firstTask"), ("on-second-task", "secondTask"),
                       ("gone-before-the-end", "firstTask")):
        assert cpu.under(f"[{name}]") == approx(300e6, rel=0.3), name
        assert cpu.under(f"[{name}]", task) > 0.7 * cpu.under(f"[{name}]", "Task"), name


@pytest.mark.min_jdk(21)
def test_a_mounted_virtual_thread_is_walked(jdiag, jvms, jdk):
    capture = jdiag.capture(jvms.target("virtual:10", jdk=jdk).pid, "--cpu", "1s")
    cpu = capture.folded("cpu")
    assert engine(capture) == "perf"
    assert cpu.under("Target.virtualStep") > 0.9 * cpu.under("Target.burn") > 0


def test_the_agent_takes_over_where_stacks_are_too_deep(jdiag, jvms):
    jvm = jvms.target("deep:1500", options=["-Xint"])
    capture = jdiag.capture(jvm.pid, "--cpu", "3s")
    cpu = capture.folded("cpu")
    assert engine(capture) == "copy" and "only 64 KiB" in capture.outcome("perf")["message"]
    assert cpu.under("Thread.run", "Target.recurse") > 0.7 * cpu.under("Target.recurse")

    forced = jdiag.capture(jvm.pid, "--cpu", "1s", "--engine", "perf")
    cpu = forced.folded("cpu")
    assert cpu.under("[truncated]", "Target.recurse") > 0.9 * cpu.under("Target.recurse")
    assert "--engine copy" in forced.outcome("cpu")["next"]


def test_the_agent_takes_over_where_threads_are_renamed_for_each_task(jdiag, jvms):
    jvm = jvms.start(WORKLOAD, "renames")
    running = begin(jdiag, jvm, "--cpu", "--cpu-interval", "2ms")
    process.wait_until_sampled(jvm.pid)
    assert "renamed" in end(running).outcome("perf")["message"]
    alone = jdiag.capture(jvm.pid, "--cpu", "1s", "--cpu-interval", "2ms", "--no-agent")
    assert re.search("renamed|lost", alone.outcome("cpu")["message"])


def test_samples_that_a_stopped_jdiag_misses_are_counted(jdiag, jvms):
    jvm = jvms.known("deep", 1)

    def burn(cpu_ns):
        until = process.cpu_ns(jvm.pid)["deep"] + cpu_ns
        process.wait_until(lambda: process.cpu_ns(jvm.pid)["deep"] > until, "CPU time")

    running = begin(jdiag, jvm, "--cpu", "--cpu-interval", "1ms", "--no-agent", *no_budget(jdiag))
    before = process.cpu_ns(jvm.pid)["deep"]
    burn(200e6)
    running.process.send_signal(signal.SIGSTOP)
    burn(700e6)
    running.process.send_signal(signal.SIGCONT)
    burn(200e6)
    used = process.cpu_ns(jvm.pid)["deep"] - before
    capture = end(running)
    assert capture.json["profiles"]["cpu"]["lost"] > 300
    assert "lost" in capture.outcome("cpu")["message"]
    cpu = capture.by_thread("cpu")
    assert cpu.under("[deep]") == approx(used, rel=0.15)
    assert cpu.under("[deep]", "not sampled") > 300e6


def test_the_rate_is_lowered_to_keep_the_budget(jdiag, jvms):
    jvm = jvms.known("deep", 1)
    capture = jdiag.capture(jvm.pid, "--cpu", "3s", "--cpu-interval", "1ms", "--no-agent",
                            "--policy", jdiag.policy(cpu_percent=0.1))
    assert "to stay within the CPU budget" in capture.outcome("cpu")["message"]
    counts = [capture.folded("cpu", "--value", "samples", *part).total
              for part in (["--to", "1s"], ["--from", "2s"])]
    assert counts[1] < counts[0] / 2


@pytest.mark.parametrize("has_bpf", [True, False], ids=["filtered", "unfiltered"])
def test_nothing_of_another_process_is_kept(jdiag, jvms, has_bpf):
    jvms.start(WORKLOAD, "system-calls")
    jvm = jvms.known("deep", 1)
    jdiag.before_exec = None if has_bpf else perf_events.denier("bpf")
    capture = jdiag.capture(jvm.pid, "--cpu", "1s", "--wall", "1s", "--no-agent", "--no-redact",
                            *no_budget(jdiag))
    assert capture.by_thread("cpu").under("[deep]", "Known.burn") > 0
    for profile in ("cpu", "offcpu"):
        assert not capture.by_thread(profile).under("zero")


def test_off_cpu_time_is_the_schedulers(jdiag, jvms, jdk):
    jvm = jvms.start(WORKLOAD, "waits", jdk=jdk)
    capture = capture_work(jdiag, jvm, "--wall", "--no-agent", *no_budget(jdiag))
    truth = jvm.figures()
    times = capture.folded("offcpu", "--thread", "waiter", "--no-redact")
    counts = capture.folded("offcpu", "--thread", "waiter", "--no-redact", "--value", "samples")
    assert times.total == approx(truth["brief"] + truth["long"], rel=0.05)
    assert times.under("InKernel.longWait") == approx(truth["long"], rel=0.15)
    assert times.under("InKernel.briefWait", "futex") > 0.5 * truth["brief"]
    assert 408 <= counts.total < 600
    assert "OFF-CPU" in capture.report("--profile", "offcpu").stdout
    for name in ("json", "html", "jfr", "pprof"):
        capture.report("--profile", "offcpu", "--format", name, "-o", jdiag.folder / name)


def test_off_cpu_sampling_stops_at_the_budget(jdiag, jvms):
    jvm = jvms.start(WORKLOAD, "switches")
    capture = jdiag.capture(jvm.pid, "--wall", "2s", "--no-agent", "--dumps", 0,
                            "--policy", jdiag.policy(cpu_percent=0.1))
    assert "context switches a second" in capture.outcome("offcpu")["message"]
    assert 0 < capture.json["profiles"]["offcpu"]["seconds"] < 1.5


def test_a_checkpoint_does_not_disturb_the_events(jdiag, jvms):
    """The checkpoint's process is forked, and does not inherit the ring buffers."""
    jvm = jvms.start(WORKLOAD, "system-calls")
    running = begin(jdiag, jvm, "--cpu", "--wall", "--no-agent", "--checkpoints", ".",
                    "--checkpoint-every", "2s")
    process.wait_until(lambda: list(jdiag.folder.glob("*-part*.tar.age")), "a checkpoint")
    kept = jdiag.folder / "kept.age"
    kept.write_bytes(next(jdiag.folder.glob("*-part*.tar.age")).read_bytes())
    copy = jdiag.run("report", kept, "--format", "folded", "--profile", "cpu")
    time.sleep(0.5)
    cpu = end(running).folded("cpu")
    check_system_calls(cpu)
    assert 0 < Folded(copy.stdout).under("InKernel.readZeros") < cpu.under("InKernel.readZeros")


@pytest.mark.parametrize("allow, key", [({"perf_events": False}, "allow.perf_events"),
                                        ({"levels": ["agent", "attach"]}, "allow.levels")])
def test_the_policy_can_forbid_perf_events(jdiag, jvms, allow, key):
    pid, forbidding = jvms.target("idle").pid, policy(jdiag, allow=allow)
    assert engine(jdiag.capture(pid, "--cpu", "300ms", *forbidding)) == "copy"
    assert key in jdiag.run("attach", pid, "--engine", "perf", *forbidding, status=4).stderr
    assert jdiag.run("doctor", pid, "--json", *forbidding).json["engine"] == "copy"


def perf_check(result):
    return next(check for check in result.json["checks"] if check["name"] == "perf")


def test_without_perf_events_the_agent_samples_and_doctor_says_what_would_help(jdiag, jvms):
    pid = jvms.target("idle").pid
    assert jdiag.run("doctor", pid, "--json").json["engine"] == "perf"
    jdiag.before_exec = perf_events.denier()
    doctor = jdiag.run("doctor", pid, "--json")
    assert doctor.json["engine"] == "copy" and "CAP_PERFMON" in perf_check(doctor)["next"]
    capture = jdiag.capture(pid, "--cpu", "300ms", "--engine", "perf", status=3)
    assert engine(capture) == "copy" and "seccomp" in capture.outcome("perf")["message"]


def folded_in(node, jvm, *options, within=()):
    report = node.jdiag("attach", jvm.pid, *options, "--no-redact", "--plaintext", "--json",
                        "-o", "/work/out.tar", within=within).json
    return report, Folded(node.jdiag("report", "/work/out.tar", "--format", "folded", "--profile",
                                     "cpu", "--by-thread", "--no-redact").stdout)


def test_a_jvm_in_another_pid_namespace_has_its_own_thread_ids(node, pprof):
    jvm = node.java(WORKLOAD, "system-calls",
                    within=container("--unshare-pid", "--as-pid-1", *user(1001)))
    report, cpu = folded_in(node, jvm, "--cpu", "1500ms", "--no-agent")
    assert report["profiles"]["cpu"]["engine"] == "perf"
    check_system_calls(cpu)
    assert cpu.share("[zeros]") > 0.5
    inner = re.search(r"Name:\s+zeros\n.*?NSpid:[^\n]*\s(\d+)\n",
                      node.run("sh", "-c", f"cat /proc/{jvm.pid}/task/*/status"), re.S)[1]
    node.jdiag("extract", "/work/out.tar", "-o", "/work/members")
    tags = subprocess.run([pprof, "-tags", "-tagfocus", "thread=zeros",
                           node.path("/work/members/cpu.pb.gz")],
                          capture_output=True, text=True, check=True).stdout
    assert re.search(rf"tid: .*\n.*100%\): {inner}\b", tags), tags


def test_another_user_gets_user_mode_samples_on_request(node):
    if perf_events.paranoid() != 2:
        pytest.skip("kernel.perf_event_paranoid is not 2")
    jvm = node.java(WORKLOAD, "system-calls", within=user(1001))
    doctor = node.jdiag("doctor", jvm.pid, "--json", within=user(1001))
    assert doctor.json["engine"] == "copy" and "CAP_PERFMON" in perf_check(doctor)["next"]

    report, cpu = folded_in(node, jvm, "--cpu", "2s", "--engine", "perf", within=user(1001))
    assert (report["capture"]["level"], report["profiles"]["cpu"]["engine"]) == ("outside", "perf")
    assert cpu.under("[zeros]", "InKernel.readZeros") > 0 == cpu.under(KERNEL)
    assert cpu.under("[zeros]", "not sampled") > 0.1 * cpu.under("[zeros]")
    assert "time in it has no stack" in json.dumps(report["outcomes"])
