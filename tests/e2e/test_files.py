"""`report` and `redact` on imported files: output, refusals and limits."""

import gzip
import os
import re
import stat

import pytest

from support import ROOT, dumps

SEEDS = ROOT / "tests" / "fuzz" / "seeds"
DUMP = (SEEDS / "search" / "jdk25.txt").read_text().replace('"twin"', '"zorbcorp-export-1"')
FOLDED = b"[zorbcorp-1 tid=7];shop/Till.open_[j];shop/Till.sum_[i] 3\n"


def test_redact_keeps_no_log_text_and_says_what_it_did(jdiag):
    log = "quuxley logs in\n" + DUMP.replace("\n\tat", "\nquuxley pays\n\tat", 1) + "bye\n"
    result = jdiag.run("redact", "-", input=log.encode())
    assert result.stdout.startswith("2027-01-14 09:30:00\nFull thread dump ")
    assert not re.search("quuxley|zorbcorp|bye", result.stdout + result.stderr)
    assert "Read 1 thread dump with 7 threads.\nRedacted 2 thread names" in result.stderr
    assert "Left out 2 lines" in result.stderr and "Left out 1 line inside" in result.stderr
    assert jdiag.run("redact", "-", "-q", input=log.encode()).stderr == ""


def test_redact_to_a_file(jdiag):
    (jdiag.folder / "dump").write_text(DUMP)
    assert jdiag.run("redact", "dump", "dump", "-o", "out").stdout == ""
    assert stat.S_IMODE((jdiag.folder / "out").stat().st_mode) == 0o600
    text = (jdiag.folder / "out").read_text()
    assert text == 2 * text[:len(text) // 2] and "-export-1" in text

    jdiag.run("redact", "dump", "-o", "dump", status=None)
    assert (jdiag.folder / "dump").read_text() == DUMP
    jdiag.run("redact", "-", "-o", "none", input=b"hello\n", status=1)
    assert sorted(os.listdir(jdiag.folder)) == ["dump", "out"]


@pytest.mark.parametrize("data, view", [
    (DUMP.encode(), ["--format", "threads"]), (FOLDED, ["--format", "folded", "--by-thread"]),
], ids=["dump", "folded"])
def test_no_redact_is_up_to_the_policy(jdiag, data, view):
    assert "zorbcorp" not in jdiag.run("report", "-", *view, input=data).stdout
    assert "zorbcorp" in jdiag.run("report", "-", *view, "--no-redact", input=data).stdout
    (jdiag.folder / "strict.json").write_text('{"allow": {"unredacted": false}}')
    jdiag.run("report", "-", *view, "--no-redact", "--policy", "strict.json", input=data, status=4)


def test_control_characters_do_not_reach_the_terminal(jdiag):
    name = "a\033[2J\033[31m\a\x9b\u202eb"
    dump = DUMP.replace("zorbcorp", name).replace("Till.open", f"Till.{name}").encode()
    folded = f"[{name}];shop.Till.open;{name} 1\n".encode()
    for data, views in ((dump, ["text", "json", "threads"]), (folded, ["text", "json", "folded"])):
        for view in views:
            text = jdiag.run("report", "-", "--no-redact", "--by-thread", "--format", view,
                             input=data).stdout
            assert not re.search("[\033\a\x9b\u202e]", text)
    assert r'"a\u001b[2J\u001b[31m\u0007' in dumps.printed(jdiag, dump)


@pytest.mark.parametrize("data", [
    DUMP[:DUMP.index("Till.spin")].encode(), gzip.compress((DUMP * 2).encode(), 0)[:-4000],
], ids=["text", "gzip"])
def test_what_is_cut_off_is_partial(jdiag, data):
    redacted = jdiag.run("redact", "-", input=data, status=3)
    assert "cut off" in redacted.stderr
    for either in (data, redacted.data):
        report = jdiag.run("report", "-", "--json", input=either, status=None).json
        assert not report["capture"]["complete"] and report["dumps"][0]["threads"] >= 4
        assert "partial" in [outcome["status"] for outcome in report["outcomes"]]


def test_folded_stacks_are_counted_and_of_the_profile_that_is_named(jdiag):
    for arguments, name in (([], "cpu"), (["--profile", "wall"], "wall")):
        profiles = jdiag.run("report", "-", "--json", *arguments, input=FOLDED).json["profiles"]
        assert [(kind, row["total"], row["unit"]) for kind, row in profiles.items()] == [
            (name, 3, "count")]
    pprof = jdiag.run("report", "-", "--format", "pprof", input=FOLDED).data
    again = jdiag.run("report", "-", "--json", input=pprof).json
    assert again["profiles"]["cpu"]["unit"] == "count"


def test_stacks_that_were_shortened_before_are_no_loss_of_this_reading(jdiag):
    (jdiag.folder / "short.folded").write_text("p.A.run;[frames omitted];p.A.work 3\n")
    text = jdiag.run("report", "short.folded").stdout
    assert "100.0% with a shortened stack" in text and "PARTIAL" not in text


def test_a_directory_is_merged(jdiag):
    for name, data in (("a", DUMP.encode()), ("b", FOLDED), ("c", FOLDED), ("notes", b"hello\n")):
        (jdiag.folder / name).write_bytes(data)
    os.mkfifo(jdiag.folder / "fifo")
    report = jdiag.run("report", ".", "--json").json
    assert len(report["dumps"]) == 1 and report["profiles"]["cpu"]["samples"] == 6
    assert "skipped 2 of the 5" in report["outcomes"][0]["message"]
    assert "notes: no thread dump" in jdiag.run("report", "a", "notes", status=1).stderr


@pytest.mark.parametrize("data, words", [
    (b"", "empty"),
    (b"FLR\0\0\2\0\1", "JFR recording is cut off"),
    (gzip.compress(b"JAVA PROFILE 1.0.2\0"), "heap dump"),
    (b"PK\3\4zip", "a zip"),
    (b"\x80\0\1\2" * 100, "binary data"),
    (b'{"name": "x"}\n', "JSON"),
    (b"<!DOCTYPE html>\n", "HTML"),
    (b"[0.004s][info][gc] Using G1\n", "a GC log"),
    (b"4711: Unable to open socket file /tmp/.java_pid4711\n", "a jstack that failed"),
    (b"java.lang.Error: oh\n\tat a.B.c(B.java:1)\n", "a log with stack traces"),
    (b'level=info msg="done" tid=123\n', "text"),
    (DUMP.replace('"', "&quot;").encode(), "seems to be a thread dump"),
    (DUMP[:100].encode(), "cut off before its first thread"),
    (b'{"threadDump": {"processId": "47', "cut off"),
    (b"a;b 1 2\na;c 3 4\n", "differential"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_another_file_is_named(jdiag, data, words):
    for command in ("report", "redact"):
        result = jdiag.run(command, "-", input=data, status=1)
        cause, next_step = result.stderr.splitlines()
        assert words in cause and next_step.strip() and not result.data


def test_redact_says_what_to_do_with_a_profile(jdiag):
    assert "jdiag report FILE" in jdiag.run("redact", "-", input=FOLDED, status=1).stderr


def test_a_file_past_the_size_limit_is_refused_unread(jdiag):
    with (jdiag.folder / "huge").open("w") as file:
        file.write(DUMP)
        file.truncate(1 << 40)
    assert "limit of 512 MiB" in jdiag.run("report", "huge", status=1).stderr
