"""attach and threaddump as their user meets them: streams, progress, signals and statuses."""

import json
import os
import re
import shlex
import signal
import time

import pytest

PROGRESS = re.compile(r"\r\033\[K\[=* *\] \d+ of \d+ s, [\d,]+ samples?")
SAMPLING = r" [1-9]\d* of 60 s"


@pytest.fixture
def pid(jvms):
    return jvms.target("busy").pid


def test_a_plain_capture_prints_the_report_that_it_stores(jdiag, pid):
    result = jdiag.run("attach", pid, "-d", "1s")
    [artifact] = jdiag.folder.iterdir()
    assert f"Wrote {artifact.name}" in result.stdout
    assert result.stdout.endswith(
        f"View it: jdiag report {artifact.name} --format html -o report.html\n")
    assert "\r" not in result.stderr

    jdiag.run("extract", artifact, "-o", "members")
    summary = (jdiag.folder / "members" / "summary.txt").read_text()
    assert "Target.burn" in summary
    assert result.stdout.startswith(summary)
    assert jdiag.run("report", artifact).stdout == summary


def test_each_profile_runs_for_its_own_time(jdiag, pid):
    profiles = jdiag.capture(pid, "--cpu", "--wall", "2s", "-d", "500ms").json["profiles"]
    assert set(profiles) == {"cpu", "wall"}
    assert 0.4 < profiles["cpu"]["seconds"] < 1.5 < profiles["wall"]["seconds"]


def test_progress_is_drawn_on_a_terminal_and_erased(jdiag, pid, terminal):
    jdiag.run("keygen")
    terminal.resize(50)
    result = jdiag.run("attach", pid, "-d", "2s", stderr=terminal.device)
    assert len(PROGRESS.findall(terminal.text())) >= 2
    assert terminal.text().endswith("\r\033[K")
    assert max(map(len, re.findall(r"\033\[K(\[[^\r]*)", terminal.text()))) == 49
    assert "\033" not in result.stdout


def test_quiet_leaves_only_the_result(jdiag, pid, terminal):
    jdiag.run("keygen")
    assert jdiag.capture(pid, "-d", "1s", "--quiet", stderr=terminal.device).json["format"] == 1
    assert terminal.text() == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_in_a_partial_artifact(jdiag, pid, terminal, number):
    process = jdiag.start("attach", pid, "-d", "60s", "-o", "out", stderr=terminal.device,
                          start_new_session=True)
    terminal.wait_for(SAMPLING)
    os.killpg(process.pid, number)  # as a terminal does
    assert "INCOMPLETE" in jdiag.finish(process, status=3).stdout
    report = jdiag.run("report", "out", "--json").json
    assert not report["capture"]["complete"] and report["capture"]["seconds"] < 30
    assert report["profiles"]["cpu"]["samples"] > 0


def test_the_capture_outlives_its_terminal(jdiag, pid, terminal):
    process = jdiag.start("attach", pid, "-d", "60s", "-o", "out", stdout=terminal.device,
                          stderr=terminal.device)
    terminal.wait_for(SAMPLING)
    terminal.close()
    process.send_signal(signal.SIGHUP)
    jdiag.finish(process, status=3)
    assert jdiag.run("report", "out", "--json").json["profiles"]["cpu"]["samples"] > 0


def test_a_second_interrupt_ends_at_once(jdiag, pid, terminal):
    # With this pipe full, jdiag cannot finish by itself.
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with open(reader, "rb"), open(writer, "wb") as pipe:
        os.write(writer, bytes(1 << 20))
        os.set_blocking(writer, True)
        process = jdiag.start("attach", pid, "-d", "60s", stdout=pipe, stderr=terminal.device)
        terminal.wait_for(SAMPLING)
        process.send_signal(signal.SIGINT)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        jdiag.finish(process, status=-signal.SIGINT)


def test_an_unprintable_report_does_not_cost_the_artifact(jdiag, pid):
    with open("/dev/full", "wb") as full:
        result = jdiag.run("attach", pid, "-d", "500ms", "-o", "out", stdout=full, status=3)
    assert "No space left" in result.stderr and "Wrote out" in result.stderr
    assert jdiag.run("report", "out", "--json").json["capture"]["complete"]


def test_with_the_artifact_on_standard_output_the_report_goes_to_standard_error(jdiag, pid):
    jdiag.run("keygen")
    result = jdiag.run("attach", pid, "--cpu", "1s", "-o", "-", "--json")
    told = json.loads(result.stderr)
    assert told["artifact"]["file"] is None and told["artifact"]["bytes"] == len(result.data)
    assert jdiag.run("report", "-", "--json", input=result.data).json["capture"] == told["capture"]


def test_an_artifact_is_not_written_to_a_terminal(jdiag, pid, terminal):
    result = jdiag.run("attach", pid, "-o", "-", stdout=terminal.device, status=2, timeout=20)
    assert "terminal" in result.stderr and terminal.text() == ""


def test_the_printed_command_can_be_pasted(jdiag, pid):
    jdiag.run("keygen", "-o", "my key")
    result = jdiag.run("attach", pid, "--cpu", "500ms", "-o", "it's here", "-i", "my key")
    command = shlex.split(result.stdout.split("View it: jdiag ")[1])
    assert command[:4] == ["report", "it's here", "-i", "my key"]
    jdiag.run(*command)
    assert "Sample quality" in (jdiag.folder / "report.html").read_text()


def test_a_series_of_dumps(jdiag, pid):
    dumps = jdiag.run("threaddump", pid, "--count", 3, "--every", "300ms", "--json").json["dumps"]
    assert len(dumps) == 3 and dumps[2]["at_seconds"] - dumps[0]["at_seconds"] > 0.4
    threads = {thread["name"]: thread for thread in dumps[0]["thread_list"]}
    assert len(dumps[0]["thread_list"]) == dumps[0]["threads"]
    assert threads["busy-0"]["state"] == "RUNNABLE" and threads["VM Thread"]["state"] is None
    assert re.fullmatch(r"Target\.main\(Target\.java:\d+\)", threads["main"]["frames"][-1])
    assert not list(jdiag.folder.iterdir()) and not jdiag.identity.exists()


@pytest.mark.parametrize("flags, raw", [([], False), (["--redact"], False),
                                        (["--no-redact"], True)])
def test_what_threaddump_redacts(jdiag, shared_deadlock, flags, raw):
    secret = "CANARY-batch-0412"
    for name in ("text", "summary", "json"):
        printed = jdiag.run("threaddump", shared_deadlock.pid, "--format", name, *flags).stdout
        assert (secret in printed) == raw
    result = jdiag.run("threaddump", shared_deadlock.pid, "-o", "out", *flags)
    assert (secret in result.stdout) == raw
    assert secret not in result.stderr
    assert ("NOT REDACTED" in result.stderr) == raw
    sealed = jdiag.run("report", "out", "--format", "threads", "--no-redact").stdout
    assert (secret in sealed) == raw
    assert sealed == result.stdout
    for name in ("text", "json", "threads"):
        assert secret not in jdiag.run("report", "out", "--format", name).stdout


@pytest.fixture(scope="module")
def shared_deadlock(shared_jvms):
    return shared_jvms.quote_service("deadlock")
