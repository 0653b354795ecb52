"""The audit log: its lines, its chain, and where it goes."""

import hashlib
import json
import os
import resource
import socket

import pytest

from support.artifacts import (PUBLIC_KEY, confined, log_file, log_of, policy_file, stored,
                               under_site)

REGULATED = ("--policy", "regulated", "--reason", "slow")


@pytest.fixture
def held(jdiag):
    path = stored(jdiag, "expired.tar.age", "velmorano.tar.age")
    jdiag.run("hold", path, "--reason", "court")
    return path


def test_a_capture_and_each_access_are_recorded(jdiag, jvms):
    jvm = jvms.target()
    policy = policy_file(jdiag, {"redaction": {"remove": ["(?i)velmorano"]}})
    jdiag.run("attach", jvm.pid, "--cpu", "250ms", "-o", "velmorano.age", "--policy", policy,
              "--reason", "Velmorano called", "--incident", "INC-7",
              env={"JDIAG_OPERATOR": "on-call"})
    jdiag.run("report", "velmorano.age", "--reason", "review")
    jdiag.run("threaddump", jvm.pid)
    jdiag.run("threaddump", jvm.pid, "--no-redact")
    jdiag.run("threaddump", 4194305, status=1)
    begin, capture, opening, dump, raw_dump, _, failure = log_of(jdiag)
    [label] = jdiag.run("inspect", "velmorano.age", "--json").json

    assert (begin["action"], begin["what"], begin["pid"]) == ("begin", "cpu dumps=3 250ms", jvm.pid)
    assert (capture["action"], capture["uid"]) == ("capture", os.getuid())
    assert (capture["operator"], capture["incident"]) == ("on-call", "INC-7")
    assert capture["reason"].endswith(" called") and len(capture["recipients"]) == 1
    assert (opening["action"], opening["reason"]) == ("open", "review")
    for entry in (capture, opening):
        assert (entry["id"], entry["sha256"]) == (label["id"], label["sha256"])
    assert (dump["action"], dump["what"]) == ("capture", "dumps=1")
    assert raw_dump["what"] == "dumps=1 unredacted"
    assert failure["action"] == "failure"
    assert "velmorano" not in log_file(jdiag).read_text().lower()
    assert log_file(jdiag).stat().st_mode & 0o777 == 0o600
    assert jdiag.run("audit", "--json").json == log_of(jdiag)
    assert "for on-call" in jdiag.run("audit").stdout


def test_concurrent_writers_make_one_chain(jdiag, held):
    for process in [jdiag.start("hold", *[held] * 10, "--reason", "court") for _ in range(12)]:
        jdiag.finish(process)
    previous = "0" * 64
    for line in log_file(jdiag).read_bytes().splitlines():
        entry = json.loads(line)
        assert entry["prev"] == previous
        previous = hashlib.sha256(line[:line.rindex(b',"hash":')]).hexdigest()
        assert entry["hash"] == previous
    assert jdiag.run("audit", "--verify", "--json").json == {
        "intact": True, "lines": 121, "last_hash": previous, "faults": []}


@pytest.mark.parametrize("edit, faults", [
    (lambda lines: [lines[0], lines[1].replace("court", "cour"), *lines[2:]], [(2, "edited")]),
    (lambda lines: [*lines[:3], lines[3].replace('"hold"', '"open"')], [(4, "edited")]),
    (lambda lines: [lines[0], *lines[2:]], [(2, "unlinked")]),
    (lambda lines: lines[1:], [(1, "unlinked")]),
    (lambda lines: [*lines, lines[3]], [(5, "unlinked")]),
    (lambda lines: [*lines[:2], lines[3], lines[2]], [(3, "unlinked"), (4, "unlinked")]),
    (lambda lines: [*lines[:3], lines[3][:-9]], [(4, "damaged")]),
    (lambda lines: lines[:3], []),
])
def test_verify_finds_an_edit(jdiag, held, edit, faults):
    jdiag.run("hold", held, held, held, "--reason", "court")
    last = jdiag.run("audit", "--verify").stdout.split()[-1]
    log_file(jdiag).write_text("\n".join(edit(log_file(jdiag).read_text().splitlines())))
    jdiag.run("hold", held, "--reason", "later")  # a later entry must not hide the edit
    expecting = [] if faults else ["--expect", last]
    found = jdiag.run("audit", "--verify", *expecting, "--json", status=1).json
    assert [(one["line"], one["fault"]) for one in found["faults"]] == faults
    assert not found["intact"]


def test_it_goes_to_standard_error_and_syslog(jdiag, held, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as syslog:
        syslog.bind(str(tmp_path / "log"))
        syslog.settimeout(30)
        inside = confined(jdiag, "--bind", tmp_path / "log", "/dev/log")
        result = inside.run("report", held, "-q", env={"JDIAG_AUDIT": "stderr,syslog"})
        priority, line = syslog.recv(65536).decode().split(": ", 1)
    assert priority.startswith("<86>jdiag[") and line + "\n" == result.stderr
    assert json.loads(line)["action"] == "open" and len(log_of(jdiag)) == 1
    result = confined(jdiag).run("report", held, "--audit", "syslog", *REGULATED, status=4)
    assert "syslog" in result.stderr and not result.data


def test_a_flag_cannot_remove_a_site_destination(jdiag, held):
    central = jdiag.home / "central.jsonl"
    site = under_site(jdiag, {"audit": {"to": [str(central)]}})
    result = site.run("report", held, "-q", "--audit", "stderr")
    assert central.read_text() == result.stderr
    assert site.run("audit", "--json").json == [json.loads(result.stderr)]


def test_a_chosen_policy_cannot_blank_the_reason(jdiag, held):
    quiet = policy_file(jdiag, {"redaction": {"rules": {"operator": "drop"}, "remove": [".+"]}})
    under_site(jdiag, {}).run("report", held, "--policy", quiet, "--reason", "review")
    assert log_of(jdiag)[-1]["reason"] == "review"


def test_a_wrong_key_is_recorded(jdiag, held):
    jdiag.run("keygen", "-o", "other")
    jdiag.run("report", held, "-i", "other", status=1)
    hold, failure = log_of(jdiag)
    assert (failure["action"], failure["sha256"]) == ("failure", hold["sha256"])


@pytest.mark.parametrize("line, status", [
    ("report velmorano.tar.age", 0), ("hold velmorano.tar.age --release", 0), ("hold old", 0),
    ("prune . --delete", 0), (f"attach 4194305 -r {PUBLIC_KEY}", 1)])
def test_what_cannot_be_recorded_does_not_happen_under_regulated(jdiag, held, line, status):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(log) + 50,) * 2)

    stored(jdiag, "expired.tar.age", "old")
    jdiag.run("hold", *[held] * 12, "--reason", "court")
    log, files = log_file(jdiag).read_bytes(), sorted(jdiag.folder.iterdir())
    result = jdiag.run(*line.split(), *REGULATED, preexec_fn=fill_the_disk, status=4)
    assert "(require.audit)" in result.stderr and not result.data
    assert (log_file(jdiag).read_bytes(), sorted(jdiag.folder.iterdir())) == (log, files)

    result = jdiag.run(*line.split(), "--reason", "slow", preexec_fn=fill_the_disk, status=status)
    assert result.stderr.count("not in the audit log") == 1
