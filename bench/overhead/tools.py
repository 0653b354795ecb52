"""The profilers, each asked for the same work. A tool that is missing has `is_installed` false."""

import itertools
import os
import resource
import shutil
import subprocess
import time

from support import native, process

CPU, WALL, ALL = "cpu", "wall", "all"
FULL_LOAD = ["-Dload.rate=0", "-Dload.answer=true", "-Xms512m", "-XX:+AlwaysPreTouch"]
WARM_FULL_LOAD = [*FULL_LOAD, "-Dwarmup.seconds=60"]

_questions = itertools.count()


def children_cpu():
    """Seconds, of all the children that have been waited for and of theirs."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_seconds(jvm):
    return time.clock_gettime(~jvm.pid << 3 | 2)  # the kernel's clock for a whole process


def ask(jvm, word):
    """The number that a workload gives for a line of input."""
    question = next(_questions)
    jvm.send(question)
    return int(jvm.wait_for(rf"^{word} {question} (-?\d+)\n")[1])


class Tool:
    """No tool at all. `start` returns at once, with a function that waits for the end."""

    name = "no tool"
    is_installed = True

    def __init__(self, jdiag):
        self.jdiag = jdiag
        self.process = None  # jdiag's own, while it samples; the peers work inside the JVM

    def start(self, jvm, work, seconds):
        until = time.monotonic() + seconds
        return lambda: time.sleep(max(until - time.monotonic(), 0))

    def run(self, jvm, work, seconds):
        self.start(jvm, work, seconds)()

    def _output(self, jvm, suffix):
        path = jvm.folder / f"profile.{suffix}"
        path.unlink(missing_ok=True)
        return path

    @staticmethod
    def _call(*command):
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stdout + done.stderr


class Jdiag(Tool):
    """One profile is asked for without thread dumps, since the peers take none."""

    def __init__(self, jdiag, engine=None, flags=()):
        super().__init__(jdiag)
        self.name = f"jdiag, {engine}" if engine else "jdiag"
        self._flags = ["--engine", engine, *flags] if engine else flags

    def start(self, jvm, work, seconds):
        profiles = [] if work == ALL else [f"--{work}", "--wall-interval", "50ms", "--dumps", 0]
        started = self.jdiag.start("attach", jvm.pid, *profiles, "-d", seconds, *self._flags,
                                   "--json", "-o", self._output(jvm, "tar.age"))
        self.process = started

        def finish():
            report = self.jdiag.finish(started, timeout=seconds + 90).json
            for name in (CPU, WALL) if work == ALL else (work,):
                message = [outcome.get("message") or "" for outcome in report["outcomes"]
                           if outcome["collector"] == name][0]
                assert "CPU budget" not in message, f"the rates are not equal: {name}: {message}"
                assert not report["profiles"][name]["lost"], f"{name} samples were lost"
        return finish


class AsyncProfiler(Tool):
    name = "async-profiler"
    _program = os.environ.get("ASPROF")
    is_installed = bool(_program)
    _CPU = ["-e", "cpu", "-i", 10**9 // 99]
    _FLAGS = {CPU: _CPU, WALL: ["-e", "wall", "-i", "50ms"],
              ALL: [*_CPU, "--wall", "50ms", "--alloc", "512k", "--lock", 0]}

    def start(self, jvm, work, seconds):
        command = [self._program, *self._FLAGS[work], "-d", seconds, "-o", "jfr",
                   "-f", self._output(jvm, "jfr"), jvm.pid]
        started = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE,
                                   stderr=subprocess.STDOUT, text=True)

        def finish():
            said = started.communicate(timeout=seconds + 90)[0]
            assert started.returncode == 0, said
        return finish


class Jfr(Tool):
    """With its `profile` settings, which have no wall-clock samples. jattach starts it, as jcmd
    would be a second JVM on the same cores."""

    name = "JFR"
    is_installed = bool(shutil.which("jattach"))

    def start(self, jvm, work, seconds):
        began = time.monotonic()
        path = self._output(jvm, "jfr")
        command = f"JFR.start settings=profile duration={seconds}s filename={path}"
        started = subprocess.Popen(["jattach", str(jvm.pid), "jcmd", command],
                                   stdout=subprocess.PIPE)

        def finish():
            assert b"Started recording" in started.communicate(timeout=60)[0]
            time.sleep(max(began + seconds - time.monotonic(), 0))
            process.wait_until(lambda: path.exists() and path.stat().st_size, "the recording")
        return finish


class EmptyHandler(Tool):
    """The least that it can cost to sample the thread `main` with a signal."""

    name = "empty handler"
    is_installed = Jfr.is_installed

    def __init__(self, jdiag):
        super().__init__(jdiag)
        self._library = native.library("ticker", jdiag.folder)

    def start(self, jvm, work, seconds):
        main = min(tid for tid in process.threads(jvm.pid) if tid > jvm.pid)
        self._call("jattach", jvm.pid, "load", self._library, "true", f"{main},{seconds}")
        return super().start(jvm, work, seconds + 0.1)
