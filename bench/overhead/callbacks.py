"""What a default capture costs a program that does nothing but raise a profiler's callbacks."""

import math
import signal
import time

from overhead.table import Row
from overhead.tools import ALL, AsyncProfiler, Jdiag, Tool, ask, cpu_seconds
from support import jdks

WORK = {"monitors": "Monitors, 32 threads", "allocation": "Allocation",
        "threads": "Short platform threads", "virtual": "A virtual thread for each task"}
SECONDS = 1.5

# Until a tool has started. By then jdiag has also taken a thread dump and walked the small heap.
START_SECONDS = {Tool.name: 0, "jdiag": 4, AsyncProfiler.name: 1.4}


class StartOfDefault(Jdiag):
    """A short capture samples faster, so this interrupts one of the default length."""

    def start(self, jvm, work, seconds):
        self.process = self.jdiag.start("attach", jvm.pid, "-o", self._output(jvm, "tar.age"))

        def finish():
            self.process.send_signal(signal.SIGINT)
            self.jdiag.finish(self.process, status=3)
        return finish


def _measure(jvm, tool_process=None):
    """Operations a second, and the CPU time for each: the JVM's and the tool's."""
    def read():
        cpu = cpu_seconds(jvm) + (cpu_seconds(tool_process) if tool_process else 0)
        return ask(jvm, "COMPLETED"), time.monotonic(), cpu

    before = read()
    time.sleep(SECONDS)
    operations, seconds, cpu = (after - first for first, after in zip(before, read()))
    return operations / seconds, cpu / operations


def _during(jvm, tool):
    start_seconds = START_SECONDS[tool.name]
    finish = tool.start(jvm, ALL, math.ceil(start_seconds + SECONDS))
    time.sleep(start_seconds)
    figures = _measure(jvm, tool.process)
    finish()
    return figures


def _costs(baselines, during):
    rate, cpu = (sum(values) / len(values) for values in zip(*baselines))
    return 100 * (1 - during[0] / rate), 100 * (during[1] / cpu - 1)


def _on_one_jvm(bench, mode, tools):
    """The machine's speed drifts, so each capture is compared with the seconds around it."""
    jvm = bench.jvms.start("bench/Throughput.java", mode, options=["-Xms512m", "-Xmx512m"])
    latest = [_measure(jvm)]

    def run_once(tool):
        during = _during(jvm, tool)
        latest.append(_measure(jvm))
        return _costs(latest[-2:], during)

    runs = bench.interleaved(tools, 5, run_once)
    jvm.stop()
    return runs


def _on_new_jvms(bench, mode, tools):
    """JVMTI slows virtual threads until the JVM exits, so only the time before is a baseline."""
    def run_once(tool):
        jvm = bench.jvms.start("bench/Throughput.java", mode, options=["-Xms512m", "-Xmx512m"])
        time.sleep(2)  # the scheduler takes longer to compile
        costs = _costs([_measure(jvm)], _during(jvm, tool))
        jvm.stop()
        return costs

    return bench.interleaved(tools, 4, run_once)


def callbacks(bench):
    """Starting and ending a capture are not in it."""
    tools = bench.tools(Tool, StartOfDefault, AsyncProfiler)
    for mode, work in WORK.items():
        if mode == "virtual" and jdks.all_jdks()[-1].major < 21:
            continue
        runs = (_on_new_jvms if mode == "virtual" else _on_one_jvm)(bench, mode, tools)
        for part, unit in enumerate(("% of throughput lost", "% more CPU for each operation")):
            row = Row(f"{work}: {unit}", {name: costs and [cost[part] for cost in costs]
                                          for name, costs in runs.items()})
            yield row.add_target("1/10 of async-profiler", "jdiag",
                                 row.figure(AsyncProfiler.name, 1 / 10))
