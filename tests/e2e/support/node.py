"""A simulated machine: PID, mount, IPC and network namespaces that hold only a test's processes.

Inside, the JDK is /opt/jdk, the classes are in /app, and jdiag and its agent are in /tool.
Every process ends with the node.
"""

import functools
import itertools
import os
import re
import subprocess
from pathlib import Path

from support.jdks import all_jdks, compiled
from support.process import wait_until
from support.program import BINARY, COUNTS, LIMIT_SECONDS, Result

ROOT_CAPABILITIES = "-all,+chown,+dac_override,+fowner,+kill,+setgid,+setuid,+setpcap"
ROOT_WITHOUT_PTRACE = ["setpriv", "--inh-caps", "-all", "--bounding-set", ROOT_CAPABILITIES]
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}


@functools.lru_cache(maxsize=None)
def skip_reason():
    """Why there can be no node here, or None."""
    if os.geteuid():
        return "namespaces and other users need root"
    probe = "bwrap --unshare-pid --unshare-net --ro-bind / / --proc /proc true"
    failure = subprocess.run(probe, shell=True, capture_output=True, text=True).stderr
    return f"bubblewrap cannot make namespaces: {failure}" if failure else None


def user(uid, gid=None):
    """A command prefix that changes to that user."""
    return ["setpriv", "--reuid", uid, "--regid", uid if gid is None else gid, "--clear-groups"]


def system():
    words = ["--die-with-parent", "--ro-bind", "/usr", "/usr", "--ro-bind", "/etc", "/etc",
             "--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm",
             "--perms", "1777", "--dir", "/work", "--chdir", "/work", "--dir", "/opt"]
    for folder in map(Path, ("/bin", "/sbin", "/lib", "/lib64")):
        words += (["--symlink", os.readlink(folder), folder] if folder.is_symlink()
                  else ["--ro-bind-try", folder, folder])
    for root in filter(None, (jdk.debian_root for jdk in all_jdks())):
        words += ["--perms", "755", "--dir", root, "--ro-bind", root, root]
    return words + ["--perms", "755", "--dir", COUNTS, "--bind", COUNTS, COUNTS] * bool(COUNTS)


def container(*more, tmp=("--perms", "1777", "--tmpfs", "/tmp")):
    """A command prefix that enters a file system of its own, which has no /tool."""
    return ["bwrap", *system(), "--ro-bind", "/opt/jdk", "/opt/jdk", "--ro-bind", "/app", "/app",
            *tmp, *more]


class Process:
    """A process in a node; `pid` is as the node sees it."""

    def __init__(self, node, popen, log):
        self.node = node
        self.popen = popen
        self.pid = None
        self._log = log

    def output(self):
        return self._log.read_text(errors="replace")

    def is_alive(self):
        return self.popen.poll() is None

    def wait_for(self, pattern):
        wait_until(lambda: re.search(pattern, self.output(), re.M) or not self.is_alive(), pattern)
        assert re.search(pattern, self.output(), re.M), f"no {pattern} in:\n{self.output()}"

    def proc(self, name):
        return self.node.path(f"/proc/{self.pid}/{name}")

    def temp_files(self):
        """The files in its temporary directories that are not the JVM's own."""
        return [name for folder in ("tmp", "dev/shm")
                for name in self.node.run("ls", "-A", f"/proc/{self.pid}/root/{folder}/").split()
                if not name.startswith(("hsperfdata_", ".java_pid"))]


class Node:
    def __init__(self, folder, jdk):
        self.jdk = jdk
        self.before_jdiag = None  # see perf_events.denier
        self._folder = folder
        self._numbers = itertools.count(1)
        self._started = []
        self._sandbox = subprocess.Popen(
            ["bwrap", *system(), "--unshare-pid", "--unshare-net", "--unshare-ipc",
             "--perms", "1777", "--tmpfs", "/tmp", "--dir", "/app", "--dir", "/tool",
             "--ro-bind", jdk.home, "/opt/jdk", "--ro-bind", BINARY, "/tool/jdiag",
             "--ro-bind", BINARY.with_name("libjdiag.so"), "/tool/libjdiag.so",
             "sh", "-c", "echo up && exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._sandbox.stdout.readline() == b"up\n"
        pid = self._sandbox.pid
        self._init = int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def close(self):
        with self._sandbox:
            self._sandbox.kill()
        for process in self._started:
            process.wait()

    def path(self, inside):
        return Path(f"/proc/{self._init}/root{inside}")

    def write(self, inside, text):
        self.path(inside).parent.mkdir(parents=True, exist_ok=True)
        self.path(inside).write_text(text)

    def _words(self, command):
        return ["nsenter", "--target", str(self._init), "--mount", "--pid", "--net", "--ipc",
                "--root", "--wd", *map(str, command)]

    def run(self, *command):
        """Returns the output of a command that must succeed."""
        done = subprocess.run(self._words(command), capture_output=True, text=True,
                              env=ENVIRONMENT, timeout=LIMIT_SECONDS)
        assert done.returncode == 0, f"{command}: {done.stderr}"
        return done.stdout

    def newest(self, name):
        return int(self.run("pgrep", "--newest", "--exact", name))

    def start(self, *command, name, ready="^READY"):
        """Starts a command, in which the process that matters is called `name`."""
        log = self._folder / f"output-{next(self._numbers)}.txt"
        with log.open("wb") as output:
            popen = subprocess.Popen(self._words(["env", "--default-signal", *command]),
                                     stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                     env=ENVIRONMENT)
        self._started.append(popen)
        process = Process(self, popen, log)
        process.wait_for(ready)
        process.pid = self.newest(name)
        return process

    def java(self, source, *arguments, within=(), options=()):
        """Runs a Java file of tests/workloads. `within` is what comes before the java command."""
        for file in compiled(source, self.jdk).iterdir():
            self.path(f"/app/{file.name}").write_bytes(file.read_bytes())
        return self.start(*within, "/opt/jdk/bin/java", "-Xmx256m", *options, "-cp", "/app",
                          Path(source).stem, *arguments, name="java")

    def target(self, modes="busy", **more):
        return self.java("targets/Target.java", 300, modes, **more)

    def hide_memory(self, process):
        """A command prefix under which that process's memory cannot be opened, as under Yama."""
        self.run("python3", "-c", "import socket; socket.socket(socket.AF_UNIX).bind('/work/shut')")
        return ["unshare", "--mount", "sh", "-c",
                f'mount --bind /work/shut /proc/{process.pid}/mem && exec "$@"', "sh"]

    def start_jdiag(self, *arguments, within=()):
        home = f"HOME=/work/home-{next(self._numbers)}"
        process = subprocess.Popen(
            self._words([*within, "env", home, "/tool/jdiag", *arguments]), env=ENVIRONMENT,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            preexec_fn=self.before_jdiag)
        self._started.append(process)
        return process

    @staticmethod
    def finish(process, status=0):
        data, errors = process.communicate(timeout=LIMIT_SECONDS)
        result = Result(process.returncode, data, errors.decode(errors="replace"))
        assert status in (None, result.status), (
            f"status {result.status}, not {status}:\n{result.stderr}\n{result.stdout[-2000:]}")
        return result

    def jdiag(self, *arguments, within=(), status=0):
        return self.finish(self.start_jdiag(*arguments, within=within), status)

    def fake_cgroup(self, version, files):
        """Makes a cgroup of plain files. Returns a script that shows process $1 as its member."""
        membership, mounts = {
            1: ("3:cpu,cpuacct:/pod/app\n2:memory:/pod/app\n",
                "1 0 0:1 / /groups rw - cgroup cgroup rw,cpu,cpuacct\n"
                "2 0 0:2 / /groups rw - cgroup cgroup rw,memory\n"),
            2: ("0::/pod/app\n", "1 0 0:1 / /groups rw - cgroup2 cgroup2 rw\n"),
        }[version]
        self.write("/fake/cgroup", membership)
        self.write("/fake/mountinfo", mounts)
        for name, text in files.items():
            self.write(os.path.normpath(f"/groups/pod/app/{name}"), text)
        return ("mount --bind /fake/cgroup /proc/$1/cgroup && "
                "mount --bind /fake/mountinfo /proc/$1/mountinfo")
