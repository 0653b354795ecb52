"""The body of scripts/soak: captures at the highest rate, of JVMs that are under stress."""

import argparse
import collections
import itertools
import subprocess
import sys
import time

from support import jdks, native, process
from support.program import BINARY, HIGHEST_RATES
from support.harness import harness

COLLECTORS = ("G1", "Parallel", "Serial", "Z", "Shenandoah")
# The default comes first, as the others leave a JVMTI environment behind.
ENGINES = ("copy", "agct", "safepoint")
# Virtual threads and early callbacks each keep JVMTI from a default capture.
VARIANTS = ([], ["-Dplatform", "-Dlater"], ["-Dlater"], ["-Dplatform"])
COUNTS = ("captures", "samples", "broken", "lost")
SHORTEST_CAPTURE_SECONDS = 0.3
LONGEST_CAPTURE_SECONDS = 5
HANG_SECONDS = 60


def options_for(collector):
    return ["-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{collector}GC", "-Xmx256m"]


def has_collector(jdk, collector):
    command = [jdk.tool("java"), *options_for(collector), "-version"]
    return subprocess.run(command, capture_output=True, timeout=HANG_SECONDS).returncode == 0


class Soak:
    """The captures of one JVM. A failure raises AssertionError or TimeoutExpired."""

    def __init__(self, jdiag, jvm, counts):
        self.jdiag = jdiag
        self.jvm = jvm
        self.counts = counts
        self.options = [*HIGHEST_RATES, "--policy", jdiag.policy(cpu_percent=100, pause="60s")]
        self.engines = list(ENGINES)

    def count(self, way, capture):
        counts = self.counts[way]
        counts["captures"] += 1
        for profile in capture["profiles"].values():
            counts.update({name: profile[name] for name in COUNTS[1:]})

    def attach(self, seconds, *options):
        capture = self.jdiag.capture(self.jvm.pid, "-d", f"{round(seconds * 1000)}ms", "--dumps", 1,
                                     *options, status=None, timeout=seconds + HANG_SECONDS)
        capture.path.unlink(missing_ok=True)
        return capture.result

    def sample(self, engine, seconds):
        result = self.attach(seconds, "--engine", engine, *self.options)
        assert result.status in (0, 3), f"status {result.status}: {result.stderr}"
        faults = [outcome for outcome in result.json["outcomes"]
                  if outcome["status"] in ("partial", "failed")]
        cpu = result.json["profiles"].get("cpu")
        assert cpu and cpu["samples"], f"no CPU samples with {engine}: {result.json['outcomes']}"
        if cpu["engine"] != engine:
            if result.json["capture"]["level"] == "agent":  # else the heap was full for a moment
                self.engines.remove(engine)
            faults = [outcome for outcome in faults if outcome["collector"] != "agent"]
        assert not faults, f"with {engine}: {faults}"
        self.count(cpu["engine"], result.json)

    def capture_from_outside(self, seconds):
        result = self.attach(seconds, "--no-agent")
        assert result.status in (0, 3), f"--no-agent: {result.stderr}"
        wall = result.json["profiles"].get("wall")
        assert result.json["dumps"] and wall and wall["samples"], result.json
        self.count("no-agent", result.json)
        dump = self.jdiag.run("threaddump", self.jvm.pid, "--outside", "--json", status=None)
        assert dump.status == 0 or "moved their" in dump.stdout, f"--outside: {dump.stderr}"
        assert "Stress.main" in dump.stdout, f"--outside: {dump.stderr}"
        self.count("outside", dump.json)
        dump = self.jdiag.run("threaddump", self.jvm.pid, "--attach", "--json", status=None)
        assert dump.status in (0, 3) and "Stress.main" in dump.stdout, f"--attach: {dump.stderr}"
        self.count("attach", dump.json)

    def exit_during_capture(self):
        capture = self.jdiag.start("attach", self.jvm.pid, "-d", "10m", "--dumps", 0, *self.options)
        process.wait_until_sampled(self.jvm.pid)
        self.jvm.process.stdin.close()
        status = self.jvm.process.wait(HANG_SECONDS)
        assert status == 0, f"the JVM ended with status {status}"
        self.jdiag.finish(capture, status=3, timeout=HANG_SECONDS)

    def run(self, deadline):
        for turn in itertools.count():
            # Each way of capturing gets equal time, and as much again is left for the overhead.
            seconds = (deadline - time.monotonic()) / (len(self.engines) + 1) / 2
            if turn and seconds < SHORTEST_CAPTURE_SECONDS:
                break
            seconds = min(max(seconds, SHORTEST_CAPTURE_SECONDS), LONGEST_CAPTURE_SECONDS)
            for engine in list(self.engines):
                self.sample(engine, seconds)
            self.capture_from_outside(seconds)
            self.jvm.send(turn)
            self.jvm.wait_for(f"^ALIVE {turn}$", HANG_SECONDS)
        self.exit_during_capture()


def soak(jdk, collector, variant, deadline, counts):
    """Returns what went wrong, if anything did."""
    jvm = None
    try:
        with harness(jdk) as (jdiag, jvms):
            options = [*options_for(collector), *variant,
                       f"-Dcallbacks={native.library('callbacks', jdiag.home)}"]
            jvm = jvms.start("sampling/Stress.java", options=options)
            try:
                Soak(jdiag, jvm, counts).run(deadline)
            except (AssertionError, subprocess.TimeoutExpired):
                dumps = jdiag.run("threaddump", jvm.pid, "--outside", "--count", 3, status=None)
                (jvm.folder / "dumps.txt").write_bytes(dumps.data)
                raise
    except (AssertionError, subprocess.TimeoutExpired, OSError) as fault:
        return f"{fault}\nThe JVM's output and its last dumps are in {jvm.folder}" if jvm else fault
    return None


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("seconds", type=int, nargs="?", default=120, help="in all; default 120")
    began = time.monotonic()
    end = began + parser.parse_args().seconds
    pairs = [pair for pair in itertools.product(jdks.all_jdks(), COLLECTORS)
             if has_collector(*pair)]
    if not pairs or not BINARY.exists():
        sys.exit(f"scripts/soak needs a JDK and {BINARY}")

    counts = collections.defaultdict(collections.Counter)
    failures = 0
    for index, (jdk, collector) in enumerate(pairs):
        now = time.monotonic()
        deadline = now + (end - now) / (len(pairs) - index)
        fault = soak(jdk, collector, VARIANTS[index % len(VARIANTS)], deadline, counts)
        failures += fault is not None
        print(f"{jdk!s:16} {collector + 'GC':13} {time.monotonic() - now:5.0f} s ",
              "ok" if fault is None else f"FAILED: {fault}", flush=True)

    print(f"\n{'':10}" + "".join(f"{name:>12}" for name in COUNTS))
    for way, sums in counts.items():
        print(f"{way:10}" + "".join(f"{sums[name]:12,}" for name in COUNTS))
    print(f"\n{len(pairs)} JVMs in {time.monotonic() - began:.0f} s; {failures} failed")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
