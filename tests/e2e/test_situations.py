"""attach and threaddump in each situation of tests/workloads/situations/situation.sh."""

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

SCRIPT = WORKLOADS / "situations" / "situation.sh"
NAMES = [line.split()[0] for line in subprocess.run(
    [SCRIPT, "--list"], capture_output=True, text=True, check=True).stdout.splitlines()]
# A stuck JVM comes free once its loop has had so many seconds of a core.
SITUATIONS = [pytest.param(name, marks=[pytest.mark.alone] * name.startswith("stuck"))
              for name in NAMES]

ASKED_MS = 2000
GRACE_MS = 5000
STUCK_MS = 3000

# Where no agent can be loaded, what jdiag has to give as the reason.
WITHOUT_AGENT = {
    "no-writable": "cannot make its attach socket in /tmp",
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


def run_in(situation, arguments, jdk, classes, folder):
    env = {"PATH": os.environ["PATH"], "JAVA_HOME": str(jdk.home), "CLASSES": str(classes),
           "TOOL_DIRS": str(BINARY.parent), "OUT_DIR": str(folder), "HOME": "/out",
           "SHARED_DIR": COUNTS or ""}
    if jdk.debian_root:
        env["TOOL_DIRS"] += f":{jdk.debian_root}"
    if situation.startswith("stuck"):
        env["MODE"] = "stuck:8"
    folder.chmod(0o777)
    done = subprocess.run([SCRIPT, situation, "--", BINARY, *arguments], env=env,
                          capture_output=True, text=True, timeout=300)
    stdout, _, result = done.stdout.rpartition("RESULT ")
    assert "rc=" in result, done.stderr
    return Run(folder, stdout, done.stderr, dict(field.split("=") for field in result.split()))


@pytest.fixture(scope="module")
def runs(request, tmp_path_factory, default_jdk):
    """Runs the cases that were selected, two at a time, since they mostly wait."""
    if node.obstacle():
        pytest.skip(node.obstacle())
    arguments = {
        "test_attach": ["attach", "{pid}", "-d", f"{ASKED_MS}ms", "--json", "-o", "/out/a.tar.age"],
        "test_threaddump": ["threaddump", "{pid}"],
    }
    with ThreadPoolExecutor(2) as pool:
        started = {}
        for item in request.session.items:
            if item.module is not request.module:
                continue
            situation = item.callspec.params["situation"]
            jdk = jdks.all_jdks()[-1] if situation == "no-dynamic-agent" else default_jdk
            if situation != "no-dynamic-agent" or jdk.major >= 21:
                started[item.name] = pool.submit(
                    run_in, situation, arguments[item.originalname], jdk,
                    jdks.compiled("situations/Target.java", jdk), tmp_path_factory.mktemp("out"))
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


@pytest.mark.parametrize("situation", SITUATIONS)
def test_attach(situation, run, jdiag):
    """It harms nothing, keeps its deadline, and leaves an artifact.

    The handshake's SIGQUIT would kill a process that is no JVM, one that is still starting, and
    one under -Xrs. A JVM that is stopped or stuck never answers.
    """
    check_harmless(run, ASKED_MS)
    if situation == "not-jvm":
        check_refused(run)
        return

    assert run.status == (3 if situation in WITHOUT_AGENT else 0), run.stdout + run.stderr
    jdiag.env["JDIAG_IDENTITY"] = str(run.folder / ".config" / "jdiag" / "identity.txt")
    capture = Capture(jdiag, run.folder / "a.tar.age", None)
    report = json.loads(run.stdout)
    assert capture.report("--json").json["capture"] == report["capture"]
    assert "process_cpu" in (capture.extract() / "metrics.json").read_text()
    if situation in WITHOUT_AGENT:
        assert WITHOUT_AGENT[situation] in " ".join(row["message"] for row in report["outcomes"])
    else:
        assert report["capture"]["level"] == "agent"
        assert "Target.burn" in capture.report("--format", "folded", "--profile", "cpu").stdout
    if situation.startswith("stuck"):
        [culprit] = report["target"]["stalled_by"]
        assert f'stuck before a safepoint; still running: "{culprit}"' in capture.report().stdout


@pytest.mark.parametrize("situation", SITUATIONS)
def test_threaddump(situation, run):
    check_harmless(run, 0)
    if situation == "not-jvm":
        check_refused(run)
        return

    assert run.status == 0, run.stderr
    # A JVM that has only just started may not have reached its main method.
    assert ("\tat java." if situation.startswith("starting") else "\tat Target.main(") in run.stdout
    if situation in WITHOUT_AGENT and situation != "no-dynamic-agent":
        assert "read from outside" in run.stderr and WITHOUT_AGENT[situation] in run.stderr
    if situation.startswith("stuck"):
        assert "\tat Target.countedLoop(" in run.stdout
        assert int(run.result["ms"]) <= STUCK_MS
