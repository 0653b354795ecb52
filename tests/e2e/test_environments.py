"""attach and threaddump in each environment of tests/workloads/targets/environment.sh."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import WORKLOADS, jdks, node
from support.program import BINARY, COUNTS, Capture

SCRIPT = WORKLOADS / "targets" / "environment.sh"
NAMES = [line.split()[0] for line in subprocess.run(
    [SCRIPT, "--list"], capture_output=True, text=True, check=True).stdout.splitlines()]
# A stuck JVM comes free once its loop has had so many seconds of a core.
ENVIRONMENTS = [pytest.param(name, marks=[pytest.mark.alone] * name.startswith("stuck"))
                for name in NAMES]

ASKED_MS = 2000
GRACE_MS = 5000
STUCK_MS = 3000

# Where no agent can be loaded, what jdiag has to give as the reason.
WITHOUT_AGENT = {
    "no-writable": "cannot create its attach socket in /tmp",
    "attach-disabled": "-XX:+DisableAttachMechanism",
    "xrs-no-socket": "does not handle SIGQUIT",
    "no-dynamic-agent": "-XX:-EnableDynamicAgentLoading",
    "stopped": "the JVM is stopped",
    "stopped-attached": "the JVM is stopped",
    "stuck": "stuck before a safepoint",
    "stuck-attached": "stuck before a safepoint",
}

TARGETS_OWN_LINE = re.compile(r"READY|BEAT|STUCK|UNSTUCK .*")
AGENT_WARNING = re.compile(
    r"WARNING: (A JVM TI agent has been loaded|If a serviceability tool|Dynamic loading of).*")


@dataclass
class Run:
    folder: Path
    stdout: str
    stderr: str
    result: dict  # the fields of the script's last line

    @property
    def status(self):
        return int(self.result["rc"])


def run_in(environment, arguments, jdk, classes, folder):
    env = {"PATH": os.environ["PATH"], "JAVA_HOME": str(jdk.home), "CLASSES": str(classes),
           "TOOL_DIRS": str(BINARY.parent), "OUT_DIR": str(folder), "HOME": "/out",
           "SHARED_DIR": COUNTS or ""}
    if jdk.debian_root:
        env["TOOL_DIRS"] += f":{jdk.debian_root}"
    if environment.startswith("stuck"):
        env["MODE"] = "stuck:8"
    folder.chmod(0o777)
    done = subprocess.run([SCRIPT, environment, "--", BINARY, *arguments], env=env,
                          capture_output=True, text=True, timeout=300)
    stdout, _, result = done.stdout.rpartition("RESULT ")
    assert "rc=" in result, done.stderr
    return Run(folder, stdout, done.stderr, dict(field.split("=") for field in result.split()))


@pytest.fixture(scope="module")
def runs(request, tmp_path_factory, default_jdk):
    """Runs the cases that were selected, two at a time, since they mostly wait."""
    if node.skip_reason():
        pytest.skip(node.skip_reason())
    arguments = {
        "test_attach": ["attach", "{pid}", "-d", f"{ASKED_MS}ms", "--json", "-o", "/out/a.tar.age"],
        "test_threaddump": ["threaddump", "{pid}"],
    }
    with ThreadPoolExecutor(2) as pool:
        started = {}
        for item in request.session.items:
            if item.module is not request.module:
                continue
            environment = item.callspec.params["environment"]
            jdk = jdks.all_jdks()[-1] if environment == "no-dynamic-agent" else default_jdk
            if environment != "no-dynamic-agent" or jdk.major >= 21:
                started[item.name] = pool.submit(
                    run_in, environment, arguments[item.originalname], jdk,
                    jdks.compiled("targets/Target.java", jdk), tmp_path_factory.mktemp("out"))
        yield started
        pool.shutdown(cancel_futures=True)


@pytest.fixture
def run(request, runs):
    if request.node.name not in runs:
        pytest.skip("no JDK 21 or later")
    return runs[request.node.name].result()


def check_harmless(run, asked_ms):
    assert run.result["target"] == "healthy"
    assert [line for line in (run.folder / "target.log").read_text().splitlines()
            if not TARGETS_OWN_LINE.fullmatch(line) and not AGENT_WARNING.fullmatch(line)] == []
    # HotSpot keeps its attach socket until it exits.
    assert [name for name in run.result["new_files"].split(",")
            if not re.fullmatch(r"-|tmp/\.java_pid\d+", name)] == []
    assert int(run.result["ms"]) <= asked_ms + GRACE_MS


def check_refused(run):
    assert (run.status, run.stdout) == (1, "")
    assert "is not a JVM; nothing was sent to it" in run.stderr
    assert not list(run.folder.glob("*.age*"))


@pytest.mark.parametrize("environment", ENVIRONMENTS)
def test_attach(environment, run, jdiag):
    """It harms nothing, keeps its deadline, and leaves an artifact.

    The handshake's SIGQUIT would kill a process that is no JVM, one that is still starting, and
    one under -Xrs. A JVM that is stopped or stuck never answers.
    """
    check_harmless(run, ASKED_MS)
    if environment == "not-jvm":
        check_refused(run)
        return

    assert run.status == (3 if environment in WITHOUT_AGENT else 0), run.stdout + run.stderr
    jdiag.env["JDIAG_IDENTITY"] = str(run.folder / ".config" / "jdiag" / "identity.txt")
    capture = Capture(jdiag, run.folder / "a.tar.age", None)
    report = json.loads(run.stdout)
    assert capture.report("--json").json["capture"] == report["capture"]
    assert "process_cpu" in (capture.extract() / "metrics.json").read_text()
    if environment in WITHOUT_AGENT:
        assert WITHOUT_AGENT[environment] in " ".join(row["message"] for row in report["outcomes"])
    else:
        assert report["capture"]["level"] == "agent"
        assert "Target.burn" in capture.report("--format", "folded", "--profile", "cpu").stdout
    if environment.startswith("stuck"):
        [stalling] = report["target"]["stalled_by"]
        assert f'stuck before a safepoint; still running: "{stalling}"' in capture.report().stdout


@pytest.mark.parametrize("environment", ENVIRONMENTS)
def test_threaddump(environment, run):
    check_harmless(run, 0)
    if environment == "not-jvm":
        check_refused(run)
        return

    assert run.status == 0, run.stderr
    # A JVM that has only just started may not have reached its main method.
    frame = "\tat java." if environment.startswith("starting") else "\tat Target.main("
    assert frame in run.stdout
    if environment in WITHOUT_AGENT and environment != "no-dynamic-agent":
        assert "read from outside" in run.stderr and WITHOUT_AGENT[environment] in run.stderr
    if environment.startswith("stuck"):
        assert "\tat Target.countedLoop(" in run.stdout
        assert int(run.result["ms"]) <= STUCK_MS
