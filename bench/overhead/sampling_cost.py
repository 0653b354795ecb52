"""The CPU time that sampling takes: of a capture, of one stack, and at the rate of 64 cores."""

import contextlib
import re
import shutil
import signal
import subprocess
import time

from overhead.table import Row
from overhead.tools import (FULL_LOAD, WALL, WARM_FULL_LOAD, AsyncProfiler, Jdiag, Tool,
                            children_cpu, cpu_seconds)
from support import ROOT, native

PERF_PERIOD_NS = 500_000

# The agent's threads and code, the JVM's code that posts events, and the kernel's for signals.
AGENT_WORK = re.compile(r"^\s*jdiag-|libjdiag|Jvmti|jvmti|ThreadHeapSampler|"
                        r"do_signal|rt_sigreturn|posix_cpu_timer")


def _capture(bench, jvm, seconds, *flags):
    """The report, and the CPU seconds of the JVM and of jdiag from its start to its exit."""
    before = cpu_seconds(jvm), children_cpu()
    path = jvm.folder / "capture.tar.age"
    path.unlink(missing_ok=True)
    report = bench.jdiag.run("attach", jvm.pid, "-d", seconds, *flags, "--json", "-o", path,
                             timeout=seconds + 120).json
    return report, cpu_seconds(jvm) - before[0], children_cpu() - before[1]


@contextlib.contextmanager
def _perf_of_agent(jvm, seconds):
    """Appends the CPU seconds that perf finds in the agent's work to `seconds`."""
    data = jvm.folder / "perf.data"
    perf = subprocess.Popen(["perf", "record", "-q", "-N", "-B", "-g", "-e", "cpu-clock", "-c",
                             str(PERF_PERIOD_NS), "-o", data, "-p", str(jvm.pid)])
    time.sleep(1)
    yield
    perf.send_signal(signal.SIGINT)
    perf.wait()
    stacks = subprocess.run(["perf", "script", "-i", data, "-F", "comm,ip,sym,dso"], text=True,
                            errors="replace", capture_output=True, check=True).stdout
    count = sum(bool(AGENT_WORK.search(stack)) for stack in stacks.split("\n\n"))
    seconds.append(count * PERF_PERIOD_NS / 1e9)


def capture_cost(bench):
    """A default capture, with starting, sealing and the verdict. perf slows each context switch, so
    it has a capture of its own."""
    jvm = bench.jvms.quote_service("healthy", seconds=100_000, options=WARM_FULL_LOAD)
    runs = {"agent": [], "jdiag": [], "both": [], "agent, by perf": []}
    for _ in range(bench.rounds(3)):
        report, in_jvm, in_jdiag = _capture(bench, jvm, 30)
        in_agent = report["cost"]["sampling_cpu_ns"] / 1e9
        for name, used in (("agent", in_agent), ("jdiag", in_jdiag), ("both", in_agent + in_jdiag)):
            runs[name].append(100 * used / (in_jvm - in_agent))
    if shutil.which("perf"):
        found = []
        with _perf_of_agent(jvm, found):
            _, in_jvm, _ = _capture(bench, jvm, 30)
        runs["agent, by perf"].append(100 * found[0] / (in_jvm - found[0]))
    jvm.stop()
    row = Row("Default capture of QuoteService at full load: % of the service's CPU",
              {name: values or None for name, values in runs.items()})
    yield row.add_target("under 1", "both", 1)


def stack_cost(bench):
    """Each round of wall-clock sampling takes every thread's stack. A capture with fewer rounds has
    the same fixed costs, so the difference is that of the stacks."""
    def run_once(interval):
        report, _, in_jdiag = _capture(bench, jvm, 5, "--wall", "--wall-interval", interval,
                                       "--dumps", 0, "--policy", "development")
        return (in_jdiag + report["cost"]["sampling_cpu_ns"] / 1e9,
                report["profiles"]["wall"]["samples"])

    for depth, target in ((60, 5), (300, 8)):
        runs = {"4 stacks": [], "4,096 stacks": []}
        for name, branches in zip(runs, (2, 12)):
            jvm = bench.jvms.start("bench/Waiters.java", 200, depth, 20, branches)
            for _ in range(bench.rounds(3)):
                (few_cost, few), (many_cost, many) = run_once("250ms"), run_once("30ms")
                runs[name].append(1e6 * (many_cost - few_cost) / (many - few))
            jvm.stop()
        row = Row(f"One stack of {depth} frames, in the agent and jdiag: microseconds", runs)
        for name in runs:
            row.add_target(f"{name}, {target}", name, target)
        yield row


def active_threads(bench):
    """With a CPU budget that does not lower the rate. A lost sample fails the run. Either tool
    can take fewer rounds than it was asked for, if the cores are full."""
    def run_once(tool):
        before = cpu_seconds(jvm) + children_cpu()
        began = time.monotonic()
        tool.run(jvm, WALL, 15)
        return cpu_seconds(jvm) + children_cpu() - before, time.monotonic() - began

    jvm = bench.jvms.start("bench/Waiters.java", 2000, 250, 50, 0)
    tools = [Tool(bench.jdiag), Jdiag(bench.jdiag, flags=["--policy", "development"]),
             AsyncProfiler(bench.jdiag)]
    runs = bench.interleaved(tools, 3, run_once)
    jvm.stop()
    usual = [used / took for used, took in runs.pop(Tool.name)]
    row = Row("Wall-clock, 2,000 active threads of 250 frames: % of a core added",
              {name: values and [100 * (used - rate * took) / 15
                                 for (used, took), rate in zip(values, usual)]
               for name, values in runs.items()})
    yield row.add_target("1/5 of async-profiler", "jdiag", row.figure(AsyncProfiler.name, 1 / 5))


def replay(bench):
    """The CPU and wall-clock samples of QuoteService, replayed as if it had 64 busy cores. They
    come faster than that: the service here cannot use all of its cores."""
    library = native.program("replay", bench.jdiag.folder, "-shared", "-fPIC", f"-I{ROOT}")
    jvm = bench.jvms.quote_service("healthy", seconds=100_000, options=FULL_LOAD,
                                   env={"LD_PRELOAD": str(library), "REPLAY_COPIES": "48"})
    report, _, in_jdiag = _capture(bench, jvm, 30, "--engine", "copy", "--policy", "development")
    jvm.stop()
    profiles = report["profiles"]
    cores = profiles["cpu"]["samples"] / 30 / 99
    lost = sum(profile["lost"] for profile in profiles.values())
    yield Row("Replay: busy cores that the CPU samples stand for", {"jdiag": [cores]})
    yield Row("Replay: samples lost", {"jdiag": [lost]}).add_target("none", "jdiag", 0)
    row = Row("Replay: % of a core that jdiag uses", {"jdiag": [100 * in_jdiag / 30]})
    yield row.add_target("under 100", "jdiag", 100)


BENCHMARKS = (capture_cost, stack_cost, active_threads, replay)
