"""Files, keys and settings that will not do: each is refused with its cause, and costs nothing."""

import gzip
import io
import json
import shlex
import tarfile

import pytest

from support.artifacts import PUBLIC_KEY, stored

DUMP = b'Full thread dump X:\n\n"main" #1 tid=0x1 nid=0x1 runnable\n\tat A.b(A.java:1)\n\n'


def repacked(path, change):
    """The bytes of a plain artifact, after change(members)."""
    with tarfile.open(path) as tar:
        members = {member.name: tar.extractfile(member).read() for member in tar}
    change(members)
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return out.getvalue()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def bench(shared_jdiag):
    """A folder with good files and bad ones."""
    jdiag = shared_jdiag
    sealed = stored(jdiag, "watch-profile.tar.age", "good").read_bytes()
    plain = stored(jdiag, "plain.tar", "plain")
    heap = stored(jdiag, "heap.hprof.gz.age", "heap").read_bytes()
    stored(jdiag, "histogram.tar.age", "histogram")
    log = stored(jdiag, "audit.jsonl", "log").read_text()
    secret = stored(jdiag, "identity.txt", "key").read_text()
    armor = jdiag.run("redact", "good", "-r", PUBLIC_KEY, "--armor", "-o", "-").data
    files = {
        "dump": DUMP,
        "dump-cut.gz": gzip.compress(b"nothing yet " * 999 + DUMP)[:30],
        "jhsdb": b"Attaching to process ID 1, please wait...\nDebugger attached successfully.\n",
        "header": sealed[:sealed.index(b"\n", sealed.index(b"\n--- ") + 1) + 1],
        "utf16": sealed.decode("latin-1").encode("utf-16"),
        "armor-cut": armor[:len(armor) // 2],
        "armor-junk": armor + b"and more",
        "armor-bad": armor[:500] + b"*" + armor[501:],
        "heap.gz": gzip.compress(heap),
        "no-manifest": repacked(plain, lambda members: members.pop("manifest.json")),
        "bad-manifest": repacked(plain, lambda members: members.update({"manifest.json": b"{,"})),
        "other-manifest": repacked(plain, lambda members: members.update({"manifest.json": b"{}"})),
        "tar-junk": plain.read_bytes() + b"junk" * 128,
        "key-typo": secret.replace("KEY-1", "KEY-1Q").encode(),
        "key-huge": b"# comment\n" * 200_000,
        "key-ssh": b"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA==\n",
        "log-utf16": log.encode("utf-16"),
        "log-long": b"x" * 300_000,
        "latin1.json": b'{"name": "caf\xe9"}',
        "many.json": json.dumps({"recipients": {"always": [PUBLIC_KEY] * 300}}).encode(),
    }
    for name, content in files.items():
        (jdiag.folder / name).write_bytes(content)
    (jdiag.folder / "empty").mkdir()
    return jdiag


@pytest.mark.parametrize("line, status, cause", [
    ("report header", 1, "should have"),
    ("report utf16", 1, "saved as text"),
    ("report armor-cut", 1, "no END line"),
    ("report armor-junk", 1, "other text around its armor"),
    ("report armor-bad", 1, "not valid base64"),
    ("report no-manifest", 1, "without manifest.json"),
    ("report bad-manifest", 1, "manifest.json is damaged"),
    ("report other-manifest", 1, "not a jdiag artifact"),
    ("report tar-junk", 1, "data after its end"),
    ("report dump-cut.gz", 1, "cut off"),
    ("report jhsdb", 1, "threaddump PID --outside"),
    ("report dump good", 1, "either only artifacts"),
    ("report good heap", 1, "heap dump"),
    ("report empty --since 1h", 1, "no artifact was found"),
    ("report dump --format folded", 1, "--format threads"),
    ("report good --knowledge absent", 1, "knowledge file absent"),
    ("report good -i key-typo", 1, "mistyped"),
    ("report good -i key-huge", 1, "limit"),
    ("report good -i absent", 1, "cannot open the key file"),
    ("report good --audit nowhere", 2, "cannot go to 'nowhere'"),
    ("report good" + "".join(f" --audit ../{n}.jsonl" for n in range(9)), 1, "8 files at most"),
    ("report good --reason " + "x" * 5000, 2, "longer than 4096"),
    ("extract good", 2, "needs a directory"),
    ("extract heap.gz -o out", 1, "was then gzipped"),
    ("redact heap -r KEY -o out", 1, "cannot be copied"),
    ("redact histogram -r KEY -o out", 1, "histogram cannot be copied"),
    ("redact dump -r KEY", 2, "pipe it through age"),
    ("redact good -r key -o out", 2, "use -R"),
    ("redact good -R key-ssh -o out", 1, "cut short"),
    ("redact good -R absent -o out", 1, "public keys"),
    ("redact good -r KEY --plaintext -o out", 2, "cannot be used with a recipient"),
    ("redact good --armor --plaintext -o out", 2, "cannot be used with"),
    ("redact good -r KEY -o " + "x/" * 2100, 2, "too long"),
    ("hold absent --reason a", 1, "cannot open"),
    ("hold empty --reason a", 1, "not a regular file"),
    ("hold dump --reason a", 1, "not a jdiag artifact"),
    ("prune absent", 1, "absent"),
    ("audit absent", 1, "absent: cannot open"),
    ("audit empty", 1, "empty: "),
    ("audit log-utf16", 1, "iconv"),
    ("audit log-long", 1, "longer than 128 KiB"),
    ("audit log --expect 0123456789abcdef", 2, "needs --verify"),
    ("keygen -o empty", 2, "is a directory"),
    ("keygen --pseudonyms", 2, "needs a file"),
    ("policy latin1.json", 1, "save the file as UTF-8"),
    ("policy many.json", 1, "more than 256"),
    ("heapdump 1 --reason a --armor", 2, "too large for --armor"),
    ("heapdump 1 --reason a --scratch /a --max-pause 9s", 2, "cannot stop a JVM"),
], ids=lambda value: str(value)[:40])
def test_it_is_refused_and_no_file_changes(bench, line, status, cause):
    before = contents(bench.folder)
    words = [PUBLIC_KEY if word == "KEY" else word for word in shlex.split(line)]
    result = bench.run(*words, status=status)
    assert cause in result.stderr and result.stderr.startswith("jdiag: ")
    assert contents(bench.folder) == before


@pytest.mark.parametrize("name, value, line, cause", [
    ("JDIAG_AUDIT", "file,nowhere", "report good", "JDIAG_AUDIT: "),
    ("JDIAG_RECIPIENT", "age1no", "redact good -o out", "JDIAG_RECIPIENT: "),
    ("JDIAG_PSEUDONYM_KEY", "absent", "redact dump", "pseudonym key file"),
])
def test_a_bad_variable_is_named(bench, name, value, line, cause):
    result = bench.run(*line.split(), env={name: value}, status=None)
    assert result.status in (1, 2) and cause in result.stderr and result.stdout == ""


def test_an_edited_log_is_shown_with_a_warning(bench, tmp_path):
    lines = (bench.folder / "log").read_text().splitlines(keepends=True)
    (tmp_path / "log").write_text("".join(lines[:1] + lines[2:]))
    result = bench.run("audit", tmp_path / "log", status=3)
    assert "line 2" in result.stderr and len(result.stdout.splitlines()) == len(lines) - 1
    assert "Line 2" in bench.run("audit", tmp_path / "log", "--verify", status=1).stdout
