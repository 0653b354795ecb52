"""--checkpoints: evidence that survives jdiag, and costs the capture nothing."""

import pytest

from support.artifacts import log_of
from support.process import wait_until, wait_until_detached

OFTEN = ("--checkpoints", ".", "--checkpoint-every", "500ms")


def test_a_checkpoint_survives_kill_9(jdiag, jvms, jdk):
    jvm = jvms.target(jdk=jdk)
    process = jdiag.start("attach", jvm.pid, "-d", "5m", *OFTEN)
    wait_until(lambda: list(jdiag.folder.glob("*-part[2-9].tar.age")), "a second checkpoint")
    process.kill()
    jdiag.finish(process, status=-9)
    wait_until_detached(jvm.pid)
    [path] = jdiag.folder.iterdir()
    report = jdiag.run("report", path, "--json").json
    assert not report["capture"]["complete"] and report["dumps"]
    assert report["profiles"]["cpu"]["samples"] and report["profiles"]["wall"]["samples"]


def test_a_checkpoint_has_the_time_that_was_sampled_from_outside(jdiag, jvms):
    process = jdiag.start("attach", jvms.target().pid, "--wall", "5m", "--no-agent", *OFTEN)
    wait_until(lambda: list(jdiag.folder.glob("*-part[2-9].tar.age")), "a second checkpoint")
    process.kill()
    jdiag.finish(process, status=-9)
    report = jdiag.run("report", max(jdiag.folder.glob("*.tar.age")), "--json").json
    assert report["profiles"]["wall"]["seconds"] == pytest.approx(report["capture"]["seconds"],
                                                                  abs=0.1)


@pytest.mark.parametrize("line", ["attach -d 2s", "attach --jfr 2s --cpu 2s",
                                  "threaddump --redact --count 3 --every 1s"])
def test_a_capture_that_finishes_is_complete_and_leaves_no_checkpoint(jdiag, jvms, line):
    result = jdiag.run(*line.split(), jvms.target().pid, *OFTEN, "--json", "-o", "whole")
    assert "checkpoint" in [entry["action"] for entry in log_of(jdiag)]
    assert [path.name for path in jdiag.folder.iterdir()] == ["whole"]
    assert result.json["capture"]["complete"] and len(result.json["dumps"]) == 3
    assert not any(profile["lost"] for profile in result.json["profiles"].values())
    jdiag.run("audit", "--verify")


def test_the_directory_is_checked_first(jdiag):
    result = jdiag.run("attach", 4194305, "--checkpoints", "absent", status=2)
    assert "needs a directory" in result.stderr
