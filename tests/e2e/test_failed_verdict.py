"""An analysis that fails, crashes or hangs never costs the capture."""

import json
import signal

import pytest

from support import process as processes
from support.program import BINARY, Jdiag

FAULTY = BINARY.parent / "tests" / "faulty_analysis"
BRIEF = ("--wall", "500ms", "--dumps", "1")


@pytest.fixture(scope="module")
def jvm(shared_jvms):
    return shared_jvms.target()


@pytest.fixture
def faulty(jdiag):
    if not FAULTY.exists():
        pytest.skip("build it with -DJDIAG_TESTS=ON")
    program = Jdiag(jdiag.home, jdiag.folder, FAULTY)
    yield program
    program.stop_all()


def only_artifact(jdiag):
    """Its report and the names of its members."""
    [path] = jdiag.folder.glob("*.age")
    jdiag.run("extract", path, "-o", "members")
    return (jdiag.run("report", path, "--json").json,
            {member.name for member in (jdiag.folder / "members").iterdir()})


@pytest.mark.parametrize("fault", ["error", "crash"])
def test_attach_writes_its_artifact_and_says_where(jdiag, faulty, jvm, fault):
    result = faulty.run("attach", jvm.pid, *BRIEF, "--json", env={"VERDICT_FAULT": fault}, status=3)
    report, members = only_artifact(jdiag)
    assert "no verdict" in result.stderr and "summary.txt" not in members
    assert report["profiles"]["wall"]["samples"] and len(report["dumps"]) == 1
    assert (jdiag.folder / json.loads(result.stdout)["artifact"]["file"]).exists()


def test_a_crash_in_the_html_report_leaves_the_verdict(jdiag, faulty, jvm):
    result = faulty.run("attach", jvm.pid, *BRIEF, env={"PAGE_FAULT": "crash"})
    members = only_artifact(jdiag)[1]
    assert "summary.txt" in members and "report.html" not in members
    assert f"JVM {jvm.pid}" in result.stdout and "no HTML report" in result.stderr


def test_sigterm_ends_an_analysis_that_hangs(jdiag, faulty, jvm):
    attach = faulty.start("attach", jvm.pid, *BRIEF, env={"VERDICT_FAULT": "hang"})
    assert b"hanging\n" in iter(attach.stderr.readline, b"")
    attach.terminate()
    assert "did not end within 5 s" in faulty.finish(attach, status=3).stderr
    assert only_artifact(jdiag)[0]["dumps"]


def test_a_capture_that_ctrl_c_has_ended_still_gets_a_slow_analysis(jdiag, faulty, jvm):
    attach = faulty.start("attach", jvm.pid, "--wall", "5m", env={"PAGE_FAULT": "slow"})
    processes.wait_until_sampled(jvm.pid)
    attach.send_signal(signal.SIGINT)
    assert "did not end" not in faulty.finish(attach, status=3).stderr
    assert {"summary.txt", "report.html"} <= only_artifact(jdiag)[1]


def test_a_watch_keeps_the_incident_and_goes_on(jdiag, faulty, jvm):
    watch = faulty.start("watch", jvm.pid, "--tail", "0", env={"VERDICT_FAULT": "crash"})
    processes.wait_until_sampled(jvm.pid)
    watch.send_signal(signal.SIGUSR1)
    assert b"Wrote" in watch.stdout.readline()
    processes.wait_until_sampled(jvm.pid)
    watch.terminate()
    assert "no verdict" in faulty.finish(watch, status=3).stderr
    assert only_artifact(jdiag)[0]["watch"]["trigger"] == "signal"


@pytest.mark.parametrize("form", ["text", "summary"])
def test_threaddump_writes_its_artifact(jdiag, faulty, jvm, form):
    result = faulty.run("threaddump", jvm.pid, "--format", form, "-o", "dump.age",
                        env={"VERDICT_FAULT": "crash"}, status=3)
    assert ('"main"' in result.stdout) == (form == "text")
    assert only_artifact(jdiag)[0]["dumps"]
