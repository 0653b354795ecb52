"""One function for each kind of work. Each takes a Bench, and gives rows of the table."""

import concurrent.futures
import functools
import operator
import os
import re
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass

from overhead import artifacts, callbacks, many_stacks, sampling_cost
from overhead.perf import perf
from overhead.table import Row, above_zero
from overhead.tools import (ALL, CPU, WALL, WARM_FULL_LOAD, AsyncProfiler, EmptyHandler, Jdiag, Jfr,
                            Tool, ask, children_cpu, cpu_seconds)
from support import measure, process

NONE, OURS, PEER = Tool.name, "jdiag", AsyncProfiler.name


@dataclass
class Bench:
    jdiag: object
    jvms: object
    effort: float  # what the number of rounds is multiplied by

    def tools(self, *kinds):
        return [kind(self.jdiag) for kind in kinds]

    def rounds(self, usual):
        return max(round(usual * self.effort), 1)

    def interleaved(self, tools, rounds, run_once):
        """The results of run_once(tool) by the tool's name. Each round starts with another tool."""
        installed = [tool for tool in tools if tool.is_installed]
        runs = {tool.name: [] if tool.is_installed else None for tool in tools}
        for first in range(self.rounds(rounds)):
            for i in range(len(installed)):
                tool = installed[(first + i) % len(installed)]
                runs[tool.name].append(run_once(tool))
        return runs

    def against_baseline(self, tools, rounds, baseline, during):
        """As interleaved, for a figure that drifts with the machine: pairs of during(tool) and the
        mean of baseline() just before and after it. Also returns all the baselines."""
        baselines = [baseline()]

        def run_once(tool):
            figure = during(tool)
            baselines.append(baseline())
            return figure, statistics.mean(baselines[-2:])

        return self.interleaved(tools, rounds, run_once), baselines


def _each(runs, work):
    return {name: values and [work(*value) for value in values] for name, values in runs.items()}


def _part(runs, index):
    return _each(runs, lambda *parts: parts[index])


def idle(bench):
    """A capture of the default length, from the start of the tool to its exit."""
    def run_once(tool):
        jvm = bench.jvms.target("idle:5000")
        time.sleep(2)
        seconds = 10 if tool.name == NONE else 30
        before = cpu_seconds(jvm) + children_cpu()
        tool.run(jvm, WALL, seconds)
        used = cpu_seconds(jvm) + children_cpu() - before
        jvm.stop()
        return 100 * used / seconds

    row = Row("Wall-clock, 5,000 idle threads: % of a core",
              bench.interleaved(bench.tools(Tool, Jdiag, AsyncProfiler), 3, run_once))
    yield row.add_target("1/20 of async-profiler", OURS, row.figure(PEER, 1 / 20))


def _stolen_ms(jvm):
    """The better of the next two whole seconds, as noise can only add to them."""
    first = jvm.output().count("STOLEN") + 1
    time.sleep(3.05)
    return min(map(int, re.findall(r"STOLEN us=(\d+)", jvm.output())[first:first + 2])) / 1000


def stolen(bench):
    """What the machine itself takes from a thread drifts by more than any tool adds, so a capture
    is compared with the seconds just before and after it."""
    def run_once(tool):
        finish = tool.start(jvm, CPU, 4)
        time.sleep(0.9)
        during = _stolen_ms(jvm)
        finish()
        return during

    tools = [*bench.tools(Tool, EmptyHandler), Jdiag(bench.jdiag, "copy"),
             Jdiag(bench.jdiag, "agct"), *bench.tools(AsyncProfiler, Jfr)]
    for depth in (60, 1000):
        jvm = bench.jvms.start("bench/Stolen.java", 100_000, depth)
        runs, baselines = bench.against_baseline(tools, 9, functools.partial(_stolen_ms, jvm),
                                                 run_once)
        jvm.stop()
        row = Row(f"CPU at 99 Hz, {depth:,} frames: ms a second taken, beyond the usual "
                  f"{statistics.median(baselines):.1f}", _each(runs, operator.sub))
        row.add_target("copy, no more than async-profiler", "jdiag, copy", row.figure(PEER))
        row.add_target("agct, no more than async-profiler", "jdiag, agct", row.figure(PEER))
        if depth == 1000:
            row.add_target("copy, at most half", "jdiag, copy", row.figure(PEER, 1 / 2))
        yield row


def _rate(jvm, seconds):
    before, began = ask(jvm, "COMPLETED"), time.monotonic()
    time.sleep(seconds)
    return (ask(jvm, "COMPLETED") - before) / (time.monotonic() - began)


def _loaded_service(bench):
    return bench.jvms.quote_service("healthy", seconds=100_000,
                                    options=WARM_FULL_LOAD)


def throughput(bench):
    """The machine's speed drifts, so a few seconds of a capture are compared with the seconds
    just before and after it. Starting and ending a capture are not in it."""
    def run_once(tool):
        finish = tool.start(jvm, ALL, 4)
        time.sleep(1.4)
        during = _rate(jvm, 2.4)
        finish()
        time.sleep(0.3)
        return during

    jvm = _loaded_service(bench)
    tools = bench.tools(Tool, Jdiag, AsyncProfiler, Jfr)
    for tool in tools:  # the first use of some makes the JVM compile anew
        if tool.is_installed:
            tool.run(jvm, ALL, 5)
    time.sleep(10)
    runs, _ = bench.against_baseline(tools, 20, lambda: _rate(jvm, 1.5), run_once)
    row = Row("All profiles, QuoteService at full load: % of throughput lost",
              _each(runs, lambda during, usual: 100 * (1 - during / usual)))
    jvm.stop()
    row.add_target("under 1", OURS, 1)
    yield row.add_target("no more than async-profiler", OURS, row.figure(PEER))


def memory(bench):
    """The peak over a first capture. The heap is touched in advance, and only the first compiler
    runs, as the second one's own memory comes and goes by tens of MB."""
    def run_once(tool, jvm):
        before = peak = process.status_number(jvm.pid, "VmRSS")
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            capture = pool.submit(tool.run, jvm, ALL, 30)
            while not concurrent.futures.wait([capture], 0.1).done:
                peak = max(peak, process.status_number(jvm.pid, "VmRSS"))
        capture.result()
        time.sleep(2)
        after = process.status_number(jvm.pid, "VmRSS")
        jvm.stop()
        return (peak - before) / 1000, (after - before) / 1000

    options = ["-Xms512m", "-XX:+AlwaysPreTouch", "-XX:TieredStopAtLevel=1", "-Dwarmup.seconds=1"]
    tools = bench.tools(Tool, Jdiag, AsyncProfiler, Jfr)
    runs = {tool.name: [] if tool.is_installed else None for tool in tools}
    tools = [tool for tool in tools if tool.is_installed]
    for _ in range(bench.rounds(3)):
        services = [bench.jvms.quote_service("healthy", options=options) for _ in tools]
        time.sleep(20)
        with concurrent.futures.ThreadPoolExecutor(len(tools)) as side_by_side:
            for tool, result in zip(tools, side_by_side.map(run_once, tools, services)):
                runs[tool.name].append(result)
    row = Row("Default capture of QuoteService: MB added to the JVM", _part(runs, 0))
    yield row.add_target("1/5 of async-profiler", OURS, row.figure(PEER, 1 / 5))
    yield Row("After it: MB that stay", _part(runs, 1))


def pause(bench):
    """The first capture of a JVM, with all profiles and no thread dumps."""
    def run_once(tool):
        jvm = bench.jvms.start("bench/Classes.java", 50_000)
        time.sleep(1.5)
        ask(jvm, "PAUSE")
        tool.run(jvm, ALL, 2)
        longest = ask(jvm, "PAUSE")
        jvm.stop()
        return longest / 1000

    tools = [Tool(bench.jdiag), Jdiag(bench.jdiag, flags=["--dumps", 0]),
             *bench.tools(AsyncProfiler, Jfr)]
    row = Row("Attaching, 50,000 classes: longest pause in ms",
              bench.interleaved(tools, 7, run_once))
    row.add_target("under 10", OURS, 10)
    yield row.add_target("no more than async-profiler", OURS, row.figure(PEER))


def afterwards(bench):
    """What a JVM that does nothing uses once a capture is over."""
    def run_once(tool):
        jvm = bench.jvms.known("nothing")
        tool.run(jvm, ALL, 2)
        time.sleep(3)
        before = cpu_seconds(jvm)
        time.sleep(4)
        used = cpu_seconds(jvm) - before
        jvm.stop()
        return 1000 * used / 4

    runs = bench.interleaved(bench.tools(Tool, Jdiag, AsyncProfiler, Jfr), 5, run_once)
    row = Row("After a capture, an idle JVM: ms of CPU a second", runs)
    extra = Row("", {OURS: [ours - none for ours, none in zip(runs[OURS], runs[NONE])]})
    row.targets.append(f"more than with no tool: {above_zero(extra.figure(OURS))}")
    yield row


@dataclass
class _Dumper:
    name: str
    is_installed: bool
    command: list


def dumps(bench):
    """From the start of the command to its exit, with the JVM's attach socket open already."""
    def run_once(dumper):
        began = time.perf_counter()
        subprocess.run(list(map(str, dumper.command)), stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL, env=bench.jdiag.env, check=True)
        return 1000 * (time.perf_counter() - began)

    for threads in (50, 5000):
        jvm = bench.jvms.target(f"idle:{threads}")
        dumpers = [_Dumper(OURS, True, [bench.jdiag.binary, "threaddump", jvm.pid]),
                   _Dumper("jattach", Jfr.is_installed,
                           [shutil.which("jattach"), jvm.pid, "threaddump"]),
                   _Dumper("jstack", True, [jvm.jdk.tool("jstack"), jvm.pid])]
        run_once(dumpers[0])
        row = Row(f"Thread dump, {threads:,} threads: ms", bench.interleaved(dumpers, 21, run_once))
        jvm.stop()
        row.add_target("twice jattach", OURS, row.figure("jattach", 2))
        if threads == 50:
            row.add_target("1/10 of jstack", OURS, row.figure("jstack", 0.1))
        yield row


def _whole_capture(bench, jvm, seconds, flags=()):
    """How much longer than the capture the command took, and its peak of memory in MB."""
    path = jvm.folder / "capture.tar.age"
    took, peak_mib = measure.once(
        [bench.jdiag.binary, "attach", jvm.pid, "-d", seconds, *flags, "-o", path],
        env=bench.jdiag.env)
    os.unlink(path)
    return took - seconds, peak_mib * 2**20 / 1e6


def finishing(bench):
    """The second row is all that the command takes beyond the capture's length, so attaching and
    the verdict on the terminal count too."""
    usual = functools.partial(bench.jvms.quote_service, "healthy", seconds=100_000)
    for load, start in (("its usual", usual), ("full", functools.partial(_loaded_service, bench))):
        jvm = start()
        runs = [artifacts.seal(bench, jvm, 120) for _ in range(bench.rounds(1))]
        jvm.stop()
        work = f"120 s of QuoteService at {load} load"
        yield artifacts.row(f"{work}: s from its end to the sealed artifact", runs,
                            "sealing_seconds").add_target("under 0.3", OURS, 0.3)
        yield artifacts.row(f"{work}: s to verdict and artifact", runs,
                            "beyond_seconds").add_target("under 0.5", OURS, 0.5)
        yield artifacts.row(f"{work}: MB of artifact", runs, "megabytes")


def scaling(bench):
    """Threads that each take a task about once a second. The two runs that differ in the number of
    threads take one thread dump each."""
    def peak(threads, seconds, *flags):
        jvm = bench.jvms.start("bench/Crowd.java", threads)
        time.sleep(3)
        peaks = [_whole_capture(bench, jvm, seconds, flags)[1] for _ in range(bench.rounds(1))]
        jvm.stop()
        return peaks

    short, long = "1,000 threads, 12 s", "1,000 threads, 120 s"
    few, many = "500 threads, 12 s", "5,000 threads, 12 s"
    row = Row("jdiag's own peak of memory: MB",
              {short: peak(1000, 12), long: peak(1000, 120),
               few: peak(500, 12, "--dumps", 1), many: peak(5000, 12, "--dumps", 1)})
    yield (row.add_target("120 s, under 64", long, 64)
           .add_target("ten times the time, at most ten times", long, row.figure(short, 10))
           .add_target("ten times the threads, at most ten times", many, row.figure(few, 10)))


BENCHMARKS = (idle, stolen, throughput, memory, pause, afterwards, dumps, finishing, scaling,
              *sampling_cost.BENCHMARKS, *artifacts.BENCHMARKS, callbacks.callbacks, perf,
              *many_stacks.BENCHMARKS)
