"""JVMs for one test: started here, and ended here by their process ids."""

import os
import re
import subprocess
import time
from pathlib import Path

from support import WORKLOADS, process
from support.jdks import CACHE, compiled

START_SECONDS = 120

# A thread's allocations are sampled from its next TLAB on, which a slow service may not reach.
SMALL_TLABS = ["-XX:TLABSize=16k", "-XX:-ResizeTLAB"]

# For a service that only has to show its fault, at any speed. It is ready sooner, and saves the
# seconds of CPU time that the optimising compiler would take.
QUICK_START = ["-Dwarmup.seconds=1", "-XX:TieredStopAtLevel=1"]


class Jvm:
    """A running JVM. `folder` is its working directory, with its output and any crash log."""

    def __init__(self, command, folder, jdk, env, stderr):
        self.jdk = jdk
        self.folder = folder
        self._log = folder / "output.txt"
        # The JVM would take further options from these, and announce that it did.
        inherited = {name: value for name, value in os.environ.items()
                     if name not in ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")}
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command], cwd=folder, env={**inherited, **env},
                stdin=subprocess.PIPE, stdout=log, stderr=stderr)
        self.pid = self.process.pid

    def output(self):
        """All that it has written so far to standard output and error."""
        return self._log.read_text(errors="replace")

    def is_alive(self):
        return self.process.poll() is None

    def send(self, line):
        """Writes a line to its standard input."""
        self.process.stdin.write(f"{line}\n".encode())
        self.process.stdin.flush()

    def wait_for(self, pattern, seconds=START_SECONDS):
        """Waits until its output matches a regular expression, and returns the match."""
        deadline = time.monotonic() + seconds
        while True:
            alive = self.is_alive()
            match = re.search(pattern, self.output(), re.MULTILINE)
            if match:
                return match
            assert alive, f"the JVM ended before it printed {pattern}:\n{self.output()}"
            assert time.monotonic() < deadline, f"no {pattern} in {seconds} s:\n{self.output()}"
            time.sleep(0.02)

    def work(self):
        """Lets a workload of tests/workloads/sampling do its work, and waits for the end of it."""
        self.send("go")
        self.wait_for("^DONE")

    def figures(self):
        """What such a workload has measured, by name."""
        return {name: int(value)
                for name, value in re.findall(r"^FIGURE (\S+) (\d+)$", self.output(), re.M)}

    def stop(self):
        """SIGTERM first, so that the JVM removes its attach socket and its counters."""
        self.process.terminate()
        try:
            self.process.wait(5)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.process.stdin.close()


class Jvms:
    """Starts JVMs. Each method returns once the JVM has printed READY."""

    def __init__(self, folders, default_jdk):
        self._folders = folders
        self._default_jdk = default_jdk
        self._started = []

    def _launch(self, command, jdk, env, folder, ready, stderr=subprocess.STDOUT):
        jvm = Jvm(command, folder, jdk, env or {}, stderr)
        self._started.append(jvm)
        if ready:
            jvm.wait_for(ready)
        return jvm

    def start(self, source, *arguments, jdk=None, options=(), env=None, ready="^READY",
              launcher=(), stderr=subprocess.STDOUT):
        """Runs a Java file of tests/workloads, such as "bench/Compile.java".

        `launcher` is a command that ends by executing its arguments.
        """
        jdk = jdk or self._default_jdk
        command = [*launcher, jdk.tool("java"), *options, "-cp", compiled(source, jdk),
                   Path(source).stem]
        return self._launch([*command, *arguments], jdk, env, self._folders.mktemp("jvm"), ready,
                            stderr)

    def java(self, *arguments, jdk=None, ready):
        """Runs `java` with these arguments."""
        jdk = jdk or self._default_jdk
        return self._launch([jdk.tool("java"), *arguments], jdk, None, self._folders.mktemp("jvm"),
                            ready)

    def target(self, modes="busy", *, seconds=300, **more):
        """Runs Target.java, whose header lists the modes."""
        return self.start("targets/Target.java", seconds, modes, **more)

    def stuck(self, mode="stuck:8", *, options=(), **more):
        """Runs Target.java, and returns once it is in a loop without a safepoint poll."""
        jvm = self.target(mode, options=["-XX:+UseSerialGC", "-Xbatch", *options], ready="^STUCK",
                          **more)
        before = process.cpu_ns(jvm.pid).total()
        process.wait_until(lambda: process.cpu_ns(jvm.pid).total() > before + 300e6, "the loop")
        return jvm

    def known(self, *arguments, **more):
        """Runs Known.java, which measures what a correct profile must show."""
        return self.start("sampling/Known.java", *arguments, **more)

    def quote_service(self, scenario, **more):
        """Runs QuoteService, which needs JDK 17 or later, with one of its faults."""
        return self._service("incidents", scenario, **more)

    def dispatch_service(self, scenario, **more):
        """Runs the dispatch service, which needs JDK 17 or later, with one of its faults."""
        return self._service("dispatch", scenario, **more)

    def parcel_service(self, scenario, **more):
        """Runs the parcel service, which needs JDK 17 or later, with one of its faults."""
        return self._service("parcel", scenario, **more)

    def leaks_workload(self, mode, *, options=(), **more):
        """Runs Leaks.java, whose header lists the modes."""
        return self.start("memory/Leaks.java", mode, options=["-Xmx256m", *options], **more)

    def _service(self, workload, scenario, *, seconds=300, jdk=None, options=(), env=None):
        jdk = jdk or self._default_jdk
        folder = self._folders.mktemp("jvm")
        env = {**(env or {}), "JAVA_HOME": str(jdk.home), "XDG_CACHE_HOME": str(CACHE),
               "JAVA_OPTS": " ".join([f"-Djava.io.tmpdir={folder}", *options])}
        command = [WORKLOADS / workload / "run.sh", scenario, seconds]
        return self._launch(command, jdk, env, folder, "^READY")

    def stop_all(self):
        """Ends every JVM, and fails if any of them crashed."""
        for jvm in self._started:
            jvm.process.terminate()  # all at once, since each can take 300 ms to exit
        for jvm in self._started:
            jvm.stop()
        for jvm in self._started:
            for crash_log in jvm.folder.glob("hs_err_pid*.log"):
                head = crash_log.read_text(errors="replace")[:4000]
                raise AssertionError(f"the JVM crashed; see {crash_log}\n{head}")
