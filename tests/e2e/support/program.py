"""Runs the binary under test, with a home directory of its own."""

import json
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support import ROOT, process as processes
from support.folded import Folded

BINARY = Path(os.environ.get("JDIAG") or ROOT / "build" / "jdiag").resolve()
AGENT = BINARY.with_name("libjdiag.so")
COUNTS = os.environ.get("JDIAG_COVERAGE")  # where an instrumented build writes its counters
LIMIT_SECONDS = 90
HIGHEST_RATES = ("--cpu-interval", "1ms", "--wall-interval", "1ms", "--alloc-interval", "1k")


@dataclass
class Result:
    status: int
    data: bytes  # standard output as it came
    stderr: str

    @property
    def stdout(self):
        return self.data.decode()

    @property
    def json(self):
        return json.loads(self.data)


class Jdiag:
    """Runs jdiag in `folder`, with `home` for its keys and none of the tester's settings."""

    def __init__(self, home, folder, binary=BINARY):
        self.binary = binary
        self.launcher = []  # a command that ends by running its arguments
        self.before_exec = None  # see perf_events.denier
        self.home = home
        self.folder = folder
        self.identity = home / "config" / "jdiag" / "identity.txt"
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith(("JDIAG_", "XDG_"))
                    and name not in ("NO_COLOR", "SUDO_USER", "KUBERNETES_SERVICE_HOST")}
        self.env.update(HOME=str(home), XDG_CONFIG_HOME=str(home / "config"),
                        XDG_STATE_HOME=str(home / "state"), TERM="xterm")
        self._started = []
        self._captures = 0

    def start(self, *arguments, env=None, **popen):
        """Starts jdiag and returns its Popen, with pipes for output unless told otherwise."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "cwd": self.folder, "preexec_fn": self.before_exec}
        process = subprocess.Popen([*self.launcher, self.binary, *map(str, arguments)],
                                   env={**self.env, **(env or {})}, **{**streams, **popen})
        self._started.append(process)
        return process

    def finish(self, process, *, status=0, input=None, timeout=LIMIT_SECONDS):
        """Waits for a started jdiag, and checks its exit status unless `status` is None."""
        data, errors = process.communicate(input, timeout)
        result = Result(process.returncode, data or b"", (errors or b"").decode(errors="replace"))
        assert status in (None, result.status), (
            f"{process.args[1:]} gave status {result.status}, not {status}:\n{result.stderr}")
        return result

    def run(self, *arguments, status=0, input=None, timeout=LIMIT_SECONDS, **more):
        """start() and finish(). `input` is bytes for its standard input."""
        if input is not None:
            more["stdin"] = subprocess.PIPE
        process = self.start(*arguments, **more)
        return self.finish(process, status=status, input=input, timeout=timeout)

    def _new_path(self):
        self._captures += 1
        return self.folder / f"capture-{self._captures}.tar.age"

    def capture(self, pid, *arguments, **more):
        """Runs `attach --json` to a new file."""
        path = self._new_path()
        result = self.run("attach", pid, *arguments, "--json", "-o", path, **more)
        return Capture(self, path, result)

    def begin(self, pid, *arguments):
        """As capture(), but returns once the agent samples. It must ask for --cpu or --wall."""
        path = self._new_path()
        process = self.start("attach", pid, *arguments, "--json", "-o", path)
        processes.wait_until(lambda: processes.timers(pid) or process.poll() is not None,
                             "the agent's timers")
        assert process.poll() is None, self.finish(process, status=None)
        return Running(self, path, process)

    def capture_during(self, pid, work, *arguments):
        """An unredacted capture of all that happens during `work()`, however long that takes."""
        running = self.begin(pid, "-d", "10m", "--no-redact", *arguments)
        work()
        running.process.send_signal(signal.SIGINT)
        return running.finish(status=3)

    def policy(self, **budgets):
        """A policy file that changes only these budgets."""
        path = self.home / f"policy-{'-'.join(map(str, budgets.values()))}.json"
        path.write_text(json.dumps({"budgets": budgets}))
        return path

    def stop_all(self):
        for process in self._started:
            with process:
                process.kill()


@dataclass
class Running:
    """A capture that is under way."""

    jdiag: Jdiag
    path: Path
    process: subprocess.Popen

    def finish(self, **more):
        return Capture(self.jdiag, self.path, self.jdiag.finish(self.process, **more))


@dataclass
class Capture:
    """An artifact, and what `attach` printed when it made it."""

    jdiag: Jdiag
    path: Path
    result: Result

    @property
    def json(self):
        return self.result.json

    def report(self, *arguments, **more):
        return self.jdiag.run("report", self.path, *arguments, **more)

    def folded(self, profile, *arguments):
        return Folded(self.report("--format", "folded", "--profile", profile, *arguments).stdout)

    def by_thread(self, profile, *arguments):
        """Folded stacks whose root is "[thread name]", unredacted if the artifact is."""
        return self.folded(profile, "--by-thread", "--no-redact", *arguments)

    def outcome(self, collector):
        return next(outcome for outcome in self.json["outcomes"]
                    if outcome["collector"] == collector)

    def extract(self):
        """Extracts it once, and returns the directory."""
        folder = self.path.with_name(self.path.name + ".members")
        if not folder.exists():
            self.jdiag.run("extract", self.path, "-o", folder)
        return folder
