"""What perf events cost, beside the agent. They need root."""

import sys
import time

from overhead.table import Row
from support import perf_events, process

SECONDS = 10
WAYS = {"perf events": ["--cpu", "--engine", "perf"], "agent": ["--cpu", "--engine", "copy"]}


def _switches(jvm):
    return sum(int(process.thread_file(jvm.pid, tid, "schedstat").split()[2])
               for tid in process.threads(jvm.pid))


def _ns_per_switch(jvm, wait):
    before = process.cpu_ns(jvm.pid).total(), _switches(jvm)
    wait()
    return (process.cpu_ns(jvm.pid).total() - before[0]) / (_switches(jvm) - before[1])


def _cpu_samples(bench):
    """The time in the JVM is the agent's own measurement, or jdiag's estimate for the kernel."""
    jvm = bench.jvms.quote_service("healthy", options=["-Dload.rate=0"])
    runs = {name: [] for name in WAYS}
    for _ in range(bench.rounds(3)):
        for name, flags in WAYS.items():
            cost = bench.jdiag.capture(jvm.pid, *flags, "-d", SECONDS, "--dumps", 0,
                                       "--walk", "never").json["cost"]
            runs[name].append((cost["tool_cpu_ns"] + cost["sampling_cpu_ns"]) / 1e6 / SECONDS)
    jvm.stop()
    return Row(f"{SECONDS} s of CPU samples of QuoteService at full load: ms of CPU a second", runs)


def _context_switches(bench):
    jvm = bench.jvms.start("sampling/InKernel.java", "switches")
    no_budget = ["--policy", bench.jdiag.policy(cpu_percent=100), "--dumps", 0, "-d", 3]
    ways = {"no tool": lambda: time.sleep(3),
            "CPU samples": lambda: bench.jdiag.capture(jvm.pid, "--cpu", "--no-agent", *no_budget),
            "off-CPU": lambda: bench.jdiag.capture(jvm.pid, "--wall", "--no-agent", *no_budget)}
    runs = {name: [] for name in ways}
    for _ in range(bench.rounds(7)):
        for name, wait in ways.items():
            runs[name].append(_ns_per_switch(jvm, wait) / 1e3)
    jvm.stop()
    return Row("A JVM that only switches threads: its µs of CPU for each switch", runs)


def perf(bench):
    if perf_events.skip_reason():
        print(f"Left out, because {perf_events.skip_reason()}", file=sys.stderr)
        return
    yield _cpu_samples(bench)
    yield _context_switches(bench)
