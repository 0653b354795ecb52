"""Expiry, hold and prune."""

import configparser
import os
import re
import shlex
import subprocess
import tarfile

import pytest

from support import ROOT
from support.artifacts import FORMAT_1, IDENTITY, log_of, stored, tool
from support.process import wait_until


def snapshot(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*")}


@pytest.mark.parametrize("line", ["report a", "extract a -o out", "diff a a", "redact a"])
def test_an_expired_artifact_opens_only_while_it_is_held(jdiag, line):
    stored(jdiag, "expired.tar.age", "a")
    result = jdiag.run(*line.split(), status=4)
    assert "expired on 2026-12-25" in result.stderr and "jdiag hold" in result.stderr
    assert not result.data and snapshot(jdiag.folder) == {"a"}
    jdiag.run("hold", "a", status=2)
    jdiag.run("hold", "a", "--reason", "post-mortem\x1b[2J")
    [label] = jdiag.run("inspect", "a", "--json").json
    assert label["expired"] and label["held"] and label["hold"]["reason"].startswith("post-")
    assert "post-mortem\\u001b" in jdiag.run("inspect", "a").stdout
    assert "because it is held" in jdiag.run(*line.split()).stderr
    jdiag.run("hold", "a", "--release")
    jdiag.run(*line.split(), status=4)
    actions = [entry["action"] for entry in log_of(jdiag)]
    assert actions[:2] == ["refusal", "hold"] and actions[-2:] == ["release", "refusal"]


def test_a_decrypted_tar_and_a_heap_dump_expire_too(jdiag, jvms):
    tar = tool("age", "-d", "-i", IDENTITY, FORMAT_1 / "expired.tar.age").stdout
    jdiag.run("report", "-", input=tar, status=4)
    jdiag.run("heapdump", jvms.target("idle").pid, "-y", "--reason", "leak", "--retain", "1s",
              "-o", "heap")
    wait_until(lambda: jdiag.run("inspect", "heap", "--json").json[0]["expired"], "its expiry")
    jdiag.run("extract", "heap", "-o", "out", status=4)
    assert log_of(jdiag)[-1]["sha256"] == log_of(jdiag)[-2]["sha256"] is not None
    jdiag.run("prune", ".", "--delete")
    assert snapshot(jdiag.folder) == set()


@pytest.mark.parametrize("reason", [" ", "\n"])
def test_white_space_is_no_reason_for_a_hold(jdiag, reason):
    path = stored(jdiag, "expired.tar.age")
    assert "needs a reason" in jdiag.run("hold", path, "--reason", reason, status=2).stderr
    assert snapshot(jdiag.folder) == {"expired.tar.age"}


def test_a_hold_is_for_one_artifact_by_any_link_to_it(jdiag):
    stored(jdiag, "expired.tar.age", "a")
    (jdiag.folder / "link").symlink_to("a")
    jdiag.run("hold", "link", "--reason", "court")
    jdiag.run("report", "a")
    jdiag.run("hold", stored(jdiag, "plain.tar"), "--reason", "court")
    os.replace(jdiag.folder / "plain.tar.hold", jdiag.folder / "a.hold")
    assert "another artifact" in jdiag.run("report", "a", status=4).stderr


@pytest.mark.parametrize("old, new", [(b"expires=2026", b"expires=2036"),
                                      (b"class=confidential", b"class=public"),
                                      (b"-> jdiag-label", b"-> other-label")])
def test_an_edited_label_makes_it_unreadable(jdiag, old, new):
    path = stored(jdiag, "expired.tar.age")
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    for line in (["report"], ["extract", "-o", "out"]):
        result = jdiag.run(*line, path, status=1)
        assert "altered" in result.stderr and not result.data
    stock = subprocess.run(["age", "-d", "-i", IDENTITY, path], capture_output=True)
    assert stock.returncode and not stock.stdout


@pytest.mark.parametrize("has_key", [True, False])
def test_prune_deletes_only_what_has_expired(jdiag, tmp_path, has_key):
    folder = jdiag.folder
    data = (FORMAT_1 / "expired.tar.age").read_bytes()
    tar = tool("age", "-d", "-i", IDENTITY, input=data).stdout
    source = stored(jdiag, "plain.tar", "../source.tar")
    jdiag.run("hold", source, "--reason", "it is a fixture")
    jdiag.run("redact", source, "-o", "current")
    current = (folder / "current").read_bytes()
    (folder / "sub").mkdir()
    files = {"old\n.tar.age": data, "old.tar": tar, "sub/old": data, "held": data, "empty": b"",
             "invalid": data, "invalid.hold": b"?", "cut": data[:-1], "cut.tar": tar[:9000],
             "annotated.tar": tar, "jdiag-20200101T000000Z-00000000.tar.age": b"notes",
             "backdated": re.sub(rb"expires=\d+", b"expires=2001", current, count=1),
             "stock.age": tool("age", "-e", "-i", IDENTITY, input=tar).stdout}
    if has_key:
        files["flipped"] = data[:-99] + bytes([data[-99] ^ 1]) + data[-98:]
    else:
        jdiag.identity.unlink()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    with tarfile.open(folder / "annotated.tar", "a") as annotated:
        annotated.add(IDENTITY, "notes.txt")
    (tmp_path / "elsewhere").write_bytes(data)
    (folder / "file-link").symlink_to(tmp_path / "elsewhere")
    (folder / "directory-link").symlink_to(tmp_path)
    os.mkfifo(folder / "fifo")
    jdiag.run("hold", "held", "--reason", "court")

    before = snapshot(folder)
    listed = jdiag.run("prune", ".")
    assert [line.split()[-1] for line in listed.stdout.splitlines()] == [
        "./old\\n.tar.age", "./old.tar"]
    assert "skipped ./cut:" in listed.stderr and "skipped ./backdated:" in listed.stderr
    assert "does not follow" in jdiag.run("prune", "directory-link", "--delete", status=1).stderr
    assert snapshot(folder) == before

    assert [row["deleted"] for row in jdiag.run("prune", ".", "--delete", "--json").json] == [
        True, True]
    assert before - snapshot(folder) == {"old\n.tar.age", "old.tar"}
    jdiag.run("prune", ".", "--delete", "--recursive")
    assert before - snapshot(folder) == {"old\n.tar.age", "old.tar", "sub/old"}
    assert (tmp_path / "elsewhere").exists()
    assert [entry["id"] for entry in log_of(jdiag) if entry["action"] == "delete"] == [
        "8297bee4"] * 3


def test_a_capture_deletes_its_own_expired_artifacts(jdiag, jvms, tmp_path):
    def generated(number, ending=".tar.age"):
        return f"jdiag-20261218T000000Z-0000000{number}{ending}"

    jvm, folder = jvms.target("idle"), jdiag.folder
    jdiag.run("threaddump", jvm.pid, "-o", ".")
    data = (FORMAT_1 / "expired.tar.age").read_bytes()
    expired = {generated(0): data, generated(0, "-part2.tar.age"): data,
               generated(0, ".tar"): tool("age", "-d", "-i", IDENTITY, input=data).stdout}
    kept = {"renamed.tar.age": data, generated(1, ".tar.age.bak"): data, generated(2): data,
            generated(3): b"notes", generated(4): data[:-1],
            generated(5, "-watch-incident.tar.age"): data}
    for name, content in {**expired, **kept}.items():
        (folder / name).write_bytes(content)
    jdiag.run("hold", generated(2), "--reason", "court")
    (tmp_path / "elsewhere").write_bytes(data)
    (folder / generated(6)).symlink_to(tmp_path / "elsewhere")
    if os.geteuid() == 0:
        os.chown(stored(jdiag, "expired.tar.age", generated(7)), 1234, 1234)

    before = snapshot(folder)
    jdiag.run("threaddump", jvm.pid, "-o", "named")
    assert before < snapshot(folder)
    result = jdiag.run("attach", jvm.pid, "-d", "500ms", "--retain", "1s")
    assert before - snapshot(folder) == set(expired) and len(snapshot(folder) - before) == 2
    assert set(re.findall(r"Deleted (\S+),", result.stderr)) == set(expired)
    assert [entry["action"] for entry in log_of(jdiag)][-4:] == ["capture", *["delete"] * 3]


def test_the_timer_runs_a_command_that_works(jdiag):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(ROOT / "deploy" / "systemd" / "jdiag-prune.service")
    stored(jdiag, "expired.tar.age")
    words = shlex.split(unit["Service"]["ExecStart"].replace("/var/lib/jdiag", "."))
    assert '"action":"delete"' in jdiag.run(*words[1:]).stderr
    assert snapshot(jdiag.folder) == set()
