"""A fake kubelet and container runtime.

Containers are run as the API server has admitted them, with bubblewrap. `kubectl exec` would go
through a kubelet, so a wrapper of kubectl takes that one verb and enters the container itself.
"""

import contextlib
import itertools
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from support import ROOT, jdks, native, node
from support.cluster import TOOLS
from support.process import wait_until
from support.program import BINARY, Jdiag

SECCOMP_PROFILE = Path("/usr/share/containers/seccomp.json")
DEFAULT_CAPABILITIES = 0xa80425fb
SYS_PTRACE = 1 << 19
ALL_CAPABILITIES = (1 << 64) - 1
SINCE = {"startedAt": "2027-01-14T09:30:00Z"}
DIGEST = "sha256:" + "5f" * 32

# A file named cut or spoil does that to the next transfer of an artifact. One named after
# another pod is that pod's wrapper.
WRAPPER = """#!/bin/sh
for word; do
    case $word in orders-*) [ ! -e {state}/$word ] || exec {state}/$word "$@" ;; esac
done
case " $* " in
*" debug "*) {tools}/kubectl "$@" && echo >{state}/wake; exit ;;
*" exec "*" -- "*) ;;
*) exec {tools}/kubectl "$@" ;;
esac
while [ "$1" != -- ]; do [ "$1" != -c ] || enter={state}/$2; shift; done
shift
case $* in *"read out/"*)
    if rm {state}/cut 2>&-; then sh "$enter" "$@" | head -c 9999; exit 1; fi
    if rm {state}/spoil 2>&-; then sh "$enter" "$@" | tr a b; exit; fi
esac
exec sh "$enter" "$@"
"""


def write_default_filter(path):
    """CRI-O's and Podman's profile, as it is for a process without capabilities."""
    seccomp = pytest.importorskip("seccomp")
    if not SECCOMP_PROFILE.exists():
        pytest.skip("there is no seccomp profile: install golang-github-containers-common")
    profile = json.loads(SECCOMP_PROFILE.read_text())
    rules = seccomp.SyscallFilter(seccomp.ERRNO(profile["defaultErrnoRet"]))
    for rule in profile["syscalls"]:
        wants = rule.get("includes") or {}
        if wants.get("caps") or "amd64" not in wants.get("arches", ["amd64"]):
            continue
        action = seccomp.ERRNO(rule["errnoRet"]) if "errnoRet" in rule else seccomp.ALLOW
        tests = [seccomp.Arg(one["index"], getattr(seccomp, one["op"].removeprefix("SCMP_CMP_")),
                             one["value"]) for one in rule.get("args") or []]
        for name in rule["names"]:
            if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
                rules.add_rule(action, name, *tests)
    with path.open("wb") as file:
        rules.export_bpf(file)


class Image:
    """jdiag's image, built and unpacked."""

    def __init__(self, folder):
        self.archive = folder / "image.tar"
        subprocess.run([ROOT / "deploy" / "image" / "build", BINARY.parent, self.archive],
                       check=True, capture_output=True)
        (folder / "oci").mkdir()
        subprocess.run(["tar", "-xf", self.archive, "-C", folder / "oci"], check=True)
        [tag] = subprocess.check_output(["umoci", "ls", "--layout", folder / "oci"]).split()
        subprocess.run(["umoci", "unpack", "--rootless", "--image", f"{folder}/oci:{tag.decode()}",
                        folder / "bundle"], check=True, capture_output=True)
        self.root = folder / "bundle" / "rootfs"

        def blob(digest):
            return json.loads((folder / "oci" / "blobs" / digest.replace(":", "/")).read_text())

        [entry] = json.loads((folder / "oci" / "index.json").read_text())["manifests"]
        self.config = blob(blob(entry["digest"])["config"]["digest"])["config"]


class Runtime:
    def __init__(self, folder):
        self.image = Image(folder)
        for name in ("proc", "dev"):
            (self.image.root / name).mkdir()
        write_default_filter(folder / "filter")
        self.mounts = ["--ro-bind", native.program("runtime", folder, "-static"), "/dev/runtime",
                       "--ro-bind", folder / "filter", "/dev/filter"]

    @staticmethod
    def words(uid, gid, rights):
        """`rights` is a container's security context."""
        named = rights.get("capabilities", {})
        capabilities = 0 if "ALL" in named.get("drop", []) else DEFAULT_CAPABILITIES
        capabilities |= SYS_PTRACE if "SYS_PTRACE" in named.get("add", []) else 0
        capabilities |= ALL_CAPABILITIES if rights.get("privileged") else 0
        return ["/dev/runtime", str(uid), str(gid), f"{capabilities:x}", "/dev/filter"]


def expand(text, variables):
    return re.sub(r"\$\$|\$\((\w+)\)",
                  lambda found: variables.get(found[1], found[0]) if found[1] else "$", text)


class Container:
    def __init__(self, command, log, descriptors=()):
        self.log = log
        reading, writing = os.pipe()
        with log.open("wb") as out, open(reading) as info:
            self.process = subprocess.Popen(
                ["bwrap", "--info-fd", str(writing), *map(str, command)], env={}, stdout=out,
                stderr=out, stdin=subprocess.DEVNULL, pass_fds=(writing, *descriptors))
            os.close(writing)
            lines = itertools.takewhile(lambda line: "}" not in line, info)
            self.pid = int(re.search(r'"child-pid": (\d+)', "".join(lines))[1])

    def kill(self):
        if self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


class Pod:
    """A pod whose JVM is PID 1 of its container. `laptop` runs `kubectl` as a responder would."""

    _numbers = itertools.count(1)

    def __init__(self, cluster, runtime, folder, jdiag):
        self.cluster, self.runtime, self.folder = cluster, runtime, folder
        self.name = f"orders-7d9f8b6c5-x{next(self._numbers)}"
        self.jvm, self.debuggers, self.pulls = None, {}, True
        self._statuses, self._lock, self._threads = {}, threading.Lock(), []
        (folder / "shm").mkdir()
        (folder / "shm").chmod(0o1777)
        (folder / "kubectl").write_text(WRAPPER.format(tools=TOOLS, state=folder))
        (folder / "kubectl").chmod(0o755)
        os.mkfifo(folder / "wake")
        self._wake = os.open(folder / "wake", os.O_RDWR)
        self._begin(self._serve)

        self.laptop = Jdiag(jdiag.home, jdiag.folder, folder / "kubectl")
        self.laptop.launcher = cluster.enter
        self.laptop.env.update(KUBECONFIG=cluster.env["KUBECONFIG"],
                               KUBECACHEDIR=str(cluster.folder),
                               PATH=f"{folder}:{ROOT / 'deploy'}:/usr/bin:/bin")

    def _begin(self, function, *arguments):
        self._threads.append(threading.Thread(target=function, args=arguments))
        self._threads[-1].start()

    def create(self, containers, namespace="shop", app=None, **spec):
        self.namespace = namespace
        labels = {"app": app or self.name, "pod-template-hash": "7d9f8b6c5",
                  "app.kubernetes.io/version": "2.14.0"}
        self.cluster.create({"apiVersion": "v1", "kind": "Pod",
                             "metadata": {"name": self.name, "namespace": namespace,
                                          "labels": labels},
                             "spec": {"nodeName": "quillfeather", "containers": containers,
                                      **spec}})

        def statuses(specs):
            return [{"name": one["name"], "image": one["image"], "ready": True, "restartCount": 2,
                     "imageID": f"{one['image']}@{DIGEST}", "state": {"running": SINCE}}
                    for one in specs]

        self.patch_status(phase="Running", containerStatuses=statuses(containers),
                          initContainerStatuses=statuses(spec.get("initContainers", [])))

    def patch_status(self, **status):
        self.cluster.kubectl("patch", "pod", self.name, "-n", self.namespace, "--type=merge",
                             "--subresource=status", "-p", json.dumps({"status": status}))

    def admitted(self):
        pod = self.cluster.kubectl("get", "pod", self.name, "-n", self.namespace, "-ojson")
        return json.loads(pod)["spec"].get("ephemeralContainers", [])

    def start_jvm(self, jdk, uid, gid, modes="busy", rights=None):
        rights = rights or {"capabilities": {"drop": ["ALL"] if uid else []}}
        shutil.copytree(jdks.compiled("targets/Target.java", jdk), self.folder / "app")
        (self.folder / "app").chmod(0o755)
        self.jvm = Container([
            *node.system(), "--unshare-pid", "--as-pid-1", "--unshare-net", "--ro-bind", jdk.home,
            "/opt/jdk", "--ro-bind", self.folder / "app", "/app", "--perms", "1777", "--tmpfs",
            "/tmp", "--bind", self.folder / "shm", "/dev/shm", *self.runtime.mounts,
            *self.runtime.words(uid, gid, rights), "/opt/jdk/bin/java", "-cp", "/app", "Target",
            300, modes], self.folder / "jvm.log")
        wait_until(lambda: "READY" in self.jvm.log.read_text(), "the JVM")

    def _tell(self, name, **state):
        with self._lock:
            self._statuses[name] = {"name": name, "image": "", "imageID": "", "ready": False,
                                    "restartCount": 0, "state": state}
            self.patch_status(ephemeralContainerStatuses=list(self._statuses.values()))

    def _serve(self):
        while os.read(self._wake, 1) == b"\n":
            for spec in self.admitted():
                if spec["name"] not in self._statuses and self.jvm:
                    self.start_debugger(spec)
                elif not self.pulls:
                    self._tell(spec["name"], waiting={"reason": "ErrImagePull", "message": "no"})

    def start_debugger(self, spec):
        name, rights = spec["name"], spec["securityContext"]
        env = dict(pair.split("=", 1) for pair in self.runtime.image.config["Env"])
        for one in spec["env"]:
            env[one["name"]] = expand(one["value"], env)
        start = ["/bin/env", "-i", *(f"{key}={value}" for key, value in env.items()),
                 *self.runtime.words(rights["runAsUser"], rights["runAsGroup"], rights)]
        tmp = [] if rights["readOnlyRootFilesystem"] else ["--perms", "1777", "--tmpfs", "/tmp"]
        with open(f"/proc/{self.jvm.pid}/ns/pid") as processes:
            container = self.debuggers[name] = Container([
                "--pidns", processes.fileno(), "--unshare-net", "--ro-bind",
                self.runtime.image.root, "/", "--proc", "/proc", "--dev", "/dev", *tmp, "--bind",
                self.folder / "shm", "/dev/shm", *self.runtime.mounts, "--chdir", "/tmp", *start,
                *(expand(word, env) for word in spec["command"])],
                self.folder / f"{name}.log", [processes.fileno()])
        wait_until(lambda: os.path.exists(f"/proc/{container.pid}/root/dev/runtime"), "its root")
        enter = ["nsenter", "--mount", "--pid", "--net", "--target", str(container.pid), *start]
        (self.folder / name).write_text(f'exec {shlex.join(enter)} "$@"')
        self._tell(name, running=SINCE)
        self._begin(self._await_end, name, container)

    def _await_end(self, name, container):
        status = container.process.wait()
        (self.folder / name).write_text("echo the container is not running >&2; exit 1")
        reason = "Error" if status else "Completed"
        self._tell(name, terminated={"exitCode": status, "reason": reason})

    def words(self, *arguments):
        return ["jdiag", self.name, "-n", self.namespace, *arguments]

    def run(self, *arguments, **more):
        return self.laptop.run(*self.words(*arguments), **more)

    def close(self):
        self.laptop.stop_all()
        os.write(self._wake, b".")
        self._threads[0].join()
        if self.jvm:
            self.jvm.kill()
            self.jvm.process.wait()
        for thread in self._threads:
            thread.join()
        os.close(self._wake)
