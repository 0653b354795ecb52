"""The artifact, judged by stock age, tar and pprof; and keygen, inspect and extract."""

import gzip
import hashlib
import json
import os
import re
import resource
import stat
import threading
import zlib
from datetime import datetime, timedelta

import pytest

from support.artifacts import tool

CHUNK = 65536 + 16
UNITS = {"nanoseconds": "ns", "bytes": "B"}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes()
            for path in folder.rglob("*") if path.is_file()}


def payload_start(data):
    return re.search(rb"\n--- .{43}\n", data).end()


@pytest.fixture(scope="module")
def jvm(shared_jvms):
    return shared_jvms.target()


@pytest.fixture(scope="module")
def capture(shared_jdiag, jvm):
    """Its labels make it longer than one chunk of age."""
    labels = [word for i in range(20) for word in ("--label", f"key{i}={'x' * 4000}")]
    return shared_jdiag.capture(jvm.pid, "-d", "2s", "--reason", "slow quotes", "--incident",
                                "INC-7", "--retain", "36h", *labels)


@pytest.fixture(scope="module")
def key(capture):
    return capture.jdiag.identity


@pytest.fixture(scope="module")
def plain_tar(capture, key):
    return tool("age", "-d", "-i", key, capture.path).stdout


@pytest.fixture(scope="module")
def unpacked(plain_tar, tmp_path_factory):
    """The members, from stock tar."""
    folder = tmp_path_factory.mktemp("unpacked")
    assert not tool("tar", "x", input=plain_tar, cwd=folder).stderr
    return folder


def checked_manifest(members):
    manifest = json.loads(members["manifest.json"])
    assert manifest.pop("members") == {
        name: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        for name, data in members.items() if name != "manifest.json"}
    assert [dump.pop("member") for dump in manifest["dumps"]] == sorted(
        name for name in members if name.startswith("threads/"))
    return manifest


def test_stock_tools_open_it(capture, unpacked):
    members = contents(unpacked)
    assert {"report.html.gz", "metrics.json.gz", "cpu.pb.gz", "wall.pb.gz", "threads/001.txt.gz",
            "threads/003.txt.gz"} <= set(members)
    assert {name for name in members if not name.endswith(".gz")} == {
        "manifest.json", "summary.txt"}
    assert json.loads(tool("gunzip", input=members["metrics.json.gz"]).stdout)["series"]
    dump = tool("gunzip", input=members["threads/001.txt.gz"]).stdout
    assert b"Full thread dump" in dump and b'"main" #' in dump and b"\tat Target." in dump

    manifest = checked_manifest(members)
    assert (manifest["format"], manifest["reason"], manifest["incident"]) == (
        2, "slow quotes", "INC-7")
    assert manifest["target"]["pid"] == capture.json["target"]["pid"]


def test_extract_gives_the_files_of_format_1(capture, unpacked):
    members, extracted = contents(unpacked), contents(capture.extract())
    assert checked_manifest(extracted) == {**checked_manifest(members), "format": 1}
    assert len(extracted) == len(members)
    for name in ("report.html", "metrics.json"):
        assert extracted[name] == tool("gunzip", input=members[f"{name}.gz"]).stdout
    for name in ("summary.txt", "cpu.pb.gz"):
        assert extracted[name] == members[name]
    assert capture.report("--format", "threads").data == b"".join(
        extracted[f"threads/00{number}.txt"] for number in (1, 2, 3))


def test_a_stack_of_many_threads_is_stored_once(jvms, jdiag):
    jdiag.run("threaddump", jvms.target("idle:300").pid, "-o", "a.tar", "--plaintext")
    full = jdiag.run("report", "a.tar", "--format", "threads").stdout
    tool("tar", "xf", "a.tar", cwd=jdiag.folder)
    stored = gzip.decompress((jdiag.folder / "threads/001.txt.gz").read_bytes()).decode()
    assert full.count("\tat java.lang.Thread.run(") >= 300 and "as stack" not in full
    assert stored.count("\tat java.lang.Thread.run(") < 20
    assert stored.count("\t[same as stack ") >= 290
    assert re.findall(r'^".*', stored, re.M) == re.findall(r'^".*', full, re.M)
    assert jdiag.run("report", "threads/001.txt.gz", "--format", "threads").stdout == full


def test_pprof_gives_our_totals(capture, pprof):
    profiles = {name: row for name, row in capture.json["profiles"].items() if row["samples"]}
    assert {"cpu", "wall"} <= set(profiles)
    for name, row in profiles.items():
        path = capture.extract() / f"{name}.pb.gz"
        unit = UNITS[row["unit"]]
        top = tool(pprof, "-top", f"-unit={unit}", path)
        assert f"of {row['total']}{unit} total" in top.stdout.decode()
        assert not top.stderr
        counts = tool(pprof, "-top", "-sample_index=samples", path)
        assert f"of {row['samples']} total" in counts.stdout.decode()
        assert capture.folded(name).total == row["total"]
    tags = tool(pprof, "-tags", capture.extract() / "wall.pb.gz").stdout.decode()
    assert "thread:" in tags and "RUNNABLE" in tags


@pytest.fixture(scope="module")
def verdict(capture):
    """What attach printed about the capture, as against the file that it wrote."""
    return {name: value for name, value in capture.json.items() if name != "artifact"}


def test_reading_back_gives_what_attach_printed(capture, verdict):
    assert capture.report("--json").json == verdict


def as_utf16(armored):
    return armored.decode().replace("\n", " \r\n").encode("utf-16")


@pytest.mark.parametrize("options, save", [
    (None, bytes), (None, gzip.compress), ([], bytes), (["-a"], bytes), (["-a"], as_utf16),
], ids=["tar", "tar.gz", "age", "armor", "armor-utf16"])
def test_other_wrappings_give_the_same_report(verdict, plain_tar, jdiag, options, save):
    own_key = jdiag.folder / "age-secret-key-1.txt"
    tool("age-keygen", "-o", own_key)
    data = plain_tar
    if options is not None:
        data = tool("age", "-e", "-i", own_key, *options, input=data).stdout
    assert jdiag.run("report", "-", "--json", "-i", own_key, input=save(data)).json == verdict


def test_a_tar_packed_again_is_read(capture, unpacked, verdict, jdiag):
    for folder in (capture.extract(), unpacked):
        packed = tool("tar", "c", "-C", folder, ".").stdout
        assert jdiag.run("report", "-", "--json", input=packed).json == verdict


def test_the_age_corpus_decrypts(corpus, jdiag):
    """These hold no tar. The unit test of age checks their plain text."""
    vectors = [path for path in (corpus / "age").iterdir() if path.suffix != ".md"]
    assert vectors
    for path in vectors:
        head, data = path.read_bytes().split(b"\n\n", 1)
        if b"compressed: zlib" in head:
            data = zlib.decompress(data)
        identity = re.search(r"identity: (\S+)", head.decode())[1]
        result = jdiag.run("report", "-", input=data, env={"JDIAG_IDENTITY": identity}, status=1)
        assert "the key is right" in result.stderr, path.name


def refusal(jdiag, data, key):
    """What report and extract both say about a bad file, of which they must give out nothing."""
    report = jdiag.run("report", "-", "-i", key, input=data, status=1)
    extract = jdiag.run("extract", "-", "-i", key, "-o", "out", input=data, status=1)
    assert report.stderr == extract.stderr
    assert not report.data and not (jdiag.folder / "out").exists()
    return {words for words in ("wrong key", "altered", "cut off", "terminal")
            if words in report.stderr}


def test_a_wrong_key(capture, jdiag):
    jdiag.run("keygen")
    assert refusal(jdiag, capture.path.read_bytes(), jdiag.identity) == {"wrong key"}


def test_no_key(capture, jdiag):
    assert "JDIAG_IDENTITY" in jdiag.run("report", capture.path, status=1).stderr
    assert not jdiag.identity.exists()


def test_a_changed_byte(capture, key, jdiag):
    data = capture.path.read_bytes()
    start = payload_start(data)
    for at in (3, 40, 90, data.index(b"expires=") + 11, start - 9, start, start + 99, -1):
        changed = bytearray(data)
        changed[at] ^= 1
        assert refusal(jdiag, changed, key) == {"altered"}, at


def test_a_cut_off_file(capture, key, jdiag):
    data = capture.path.read_bytes()
    start = payload_start(data)
    boundary = start + 16 + CHUNK
    assert boundary < len(data)
    for end in (0, 9, 60, start, start + 16, start + 999, boundary, boundary + 1, len(data) - 1):
        assert refusal(jdiag, data[:end], key) == {"cut off"}, end
        assert "cut off" in jdiag.run("inspect", "-", input=data[:end], status=1).stderr


def test_a_file_of_stock_age_cut_between_chunks(plain_tar, key, jdiag):
    data = tool("age", "-e", "-i", key, input=plain_tar).stdout
    assert refusal(jdiag, data[:payload_start(data) + 16 + CHUNK], key) == {"cut off"}


def test_a_file_that_went_through_a_terminal(capture, key, jdiag):
    assert refusal(jdiag, capture.path.read_bytes().replace(b"\n", b"\r\n"), key) == {"terminal"}


@pytest.mark.parametrize("data, kind", [
    (b"FLR\0\0\2\0\1", "JFR recording"),
    (gzip.compress(b"JAVA PROFILE 1.0.2\0"), "heap dump"),
    (b"Defaulted container\nage-encryption.org/v1\n", "other output before it"),
    (b"hello\n", "text"),
], ids=["jfr", "hprof", "noise", "text"])
def test_other_files_are_named(jdiag, data, kind):
    assert kind in jdiag.run("extract", "-", "-o", "out", input=data, status=1).stderr


def test_inspect_needs_no_key(capture, jdiag):
    [row] = jdiag.run("inspect", capture.path, "--json").json
    created, expires = (datetime.strptime(row[name], "%Y-%m-%dT%H:%M:%SZ")
                        for name in ("created", "expires"))
    assert expires - created == timedelta(hours=36)
    assert row == {
        "file": str(capture.path), "id": capture.json["capture"]["id"],
        "created": capture.json["capture"]["started"], "expires": row["expires"],
        "class": "confidential", "expired": False, "held": False, "encrypted": True,
        "sha256": hashlib.sha256(capture.path.read_bytes()).hexdigest()}
    assert row["expires"] in jdiag.run("inspect", capture.path).stdout

    old = re.sub(rb"expires=\d{4}", b"expires=2001", capture.path.read_bytes(), count=1)
    assert jdiag.run("inspect", "-", "--json", input=old).json[0]["expired"]


def test_inspect_goes_on_past_a_bad_file(capture, jdiag):
    result = jdiag.run("inspect", "absent", capture.path, "--json", status=3)
    assert len(result.json) == 1 and "absent" in result.stderr


def test_extract_is_private_and_replaces_nothing(capture, key, jdiag):
    jdiag.run("extract", capture.path, "-i", key, "-o", "a/b", umask=0)
    for path in jdiag.folder.rglob("*"):
        assert mode(path) == (0o700 if path.is_dir() else 0o600)

    used = jdiag.folder / "used"
    used.mkdir()
    (used / "metrics.json").write_text("mine")
    assert "exists" in jdiag.run("extract", capture.path, "-i", key, "-o", used, status=1).stderr
    assert contents(used) == {"metrics.json": b"mine"}


def test_extract_follows_no_link_and_cleans_up(capture, key, jdiag, tmp_path):
    (jdiag.folder / "threads").symlink_to(tmp_path)
    jdiag.run("extract", capture.path, "-i", key, "-o", ".", status=1)
    assert os.listdir(jdiag.folder) == ["threads"] and not os.listdir(tmp_path)


def test_keygen_makes_keys_of_age_and_replaces_none(jdiag):
    public = jdiag.run("keygen", "-o", "key.txt", umask=0).stdout
    path = jdiag.folder / "key.txt"
    jdiag.run("keygen", "-o", "key.txt", status=1)
    assert mode(path) == 0o600
    assert tool("age-keygen", "-y", path).stdout.decode() == public

    assert jdiag.run("keygen").stdout == jdiag.run("keygen").stdout != public
    piped = jdiag.run("keygen", "-o", "-")
    assert tool("age-keygen", "-y", input=piped.data).stdout.decode() in piped.stderr


def test_the_first_capture_makes_the_identity(jvm, jdiag):
    first = jdiag.run("threaddump", jvm.pid, "-o", ".", env={"container": "podman"}, umask=0)
    assert str(jdiag.identity) in first.stderr and "you need it to open" in first.stderr
    assert "will be lost" in first.stderr and "--recipient" in first.stderr
    [path] = jdiag.folder.iterdir()
    assert re.fullmatch(r"jdiag-\d{8}T\d{6}Z-[0-9a-f]{8}\.tar\.age", path.name)
    assert mode(path) == mode(jdiag.identity) == 0o600
    assert str(jdiag.identity) not in jdiag.run("threaddump", jvm.pid, "-o", ".").stderr


def test_every_recipient_can_open_it(jvm, jdiag):
    keys = {name: jdiag.run("keygen", "-o", name).stdout.strip() for name in "abc"}
    (jdiag.folder / "team").write_bytes(f"# on call\r\n{keys['b']}\r\n{keys['a']}".encode("utf-16"))
    jdiag.run("threaddump", jvm.pid, "-o", "two", "-r", keys["a"], "-R", "team")
    jdiag.run("threaddump", jvm.pid, "-o", "one", env={"JDIAG_RECIPIENT": keys["c"]})
    for name, file in ("a", "two"), ("b", "two"), ("c", "one"):
        tool("age", "-d", "-i", name, file, cwd=jdiag.folder)
    assert (jdiag.folder / "two").read_bytes().count(b"-> X25519") == 2
    assert not jdiag.identity.exists()


@pytest.mark.parametrize("arguments, env, status, words", [
    (["-r", "age1qqqq"], {}, 2, "mistyped"),
    (["-R", "absent"], {}, 1, "absent"),
    (["-o", "absent/a.age"], {}, 1, "absent/a.age"),
    (["-o", "old"], {}, 1, "already exists"),
    (["--label", "a=1", "--label", "a=2"], {}, 2, "twice"),
    ([], {"HOME": "", "XDG_CONFIG_HOME": ""}, 1, "--recipient"),
    ([], {"XDG_CONFIG_HOME": "/dev/null"}, 1, "--recipient"),
])
def test_trouble_is_found_before_sampling(jvm, jdiag, arguments, env, status, words):
    (jdiag.folder / "old").write_text("evidence")
    result = jdiag.run("attach", jvm.pid, "-d", "5m", *arguments, env=env, status=status)
    assert words in result.stderr
    assert contents(jdiag.folder) == {"old": b"evidence"} and not jdiag.identity.exists()


def test_a_secret_key_in_the_wrong_place_is_not_shown(capture, key, jvm, jdiag):
    secret = key.read_text().split()[-1]
    for arguments in (["attach", jvm.pid, "-r", secret], ["attach", jvm.pid, "-R", key],
                      ["report", capture.path, "-i", secret], ["report", key]):
        result = jdiag.run(*arguments, status=None)
        assert result.status and "secret key" in result.stderr
        assert secret[16:] not in result.stderr


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_to_standard_output(jvm, jdiag, terminal, name):
    data = jdiag.run("threaddump", jvm.pid, "-o", name).data
    assert "Full thread dump" in jdiag.run("report", "-", "--format", "threads", input=data).stdout
    result = jdiag.run("threaddump", jvm.pid, "-o", name, stdout=terminal.device, status=2)
    assert "terminal" in result.stderr and not terminal.text()


def test_to_a_fifo(jvm, jdiag):
    fifo = jdiag.folder / "fifo"
    os.mkfifo(fifo)
    received = []
    reader = threading.Thread(target=lambda: received.append(fifo.read_bytes()), daemon=True)
    reader.start()
    jdiag.run("threaddump", jvm.pid, "-o", fifo)
    reader.join(30)
    jdiag.run("report", "-", input=received[0])
    assert fifo.is_fifo()


def test_to_an_empty_file(jvm, jdiag):
    path = jdiag.folder / "made-by-mktemp"
    path.touch(0o644)
    jdiag.run("threaddump", jvm.pid, "-o", path)
    jdiag.run("report", path)
    assert mode(path) == 0o600


def test_a_name_taken_during_the_capture_loses_neither_file(jvm, jdiag):
    process = jdiag.start("attach", jvm.pid, "--no-agent", "-d", "3s", "-o", "a.age")
    assert b"identity" in process.stderr.readline()
    (jdiag.folder / "a.age").write_text("another's")
    assert "a.age.1" in jdiag.finish(process).stdout
    assert (jdiag.folder / "a.age").read_text() == "another's"
    jdiag.run("report", "a.age.1")


def test_a_failed_write_leaves_nothing(jvm, jdiag):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    result = jdiag.run("threaddump", jvm.pid, "-o", "a.age", preexec_fn=limit_files, status=1)
    assert "cannot write a.age" in result.stderr
    assert not os.listdir(jdiag.folder)


def test_a_policy_can_hide_what_the_operator_typed(jdiag, jvms):
    policy = jdiag.home / "policy.json"
    policy.write_text(json.dumps({"redaction": {"rules": {"operator": "pseudonym"}}}))
    capture = jdiag.capture(jvms.target().pid, "--cpu", "300ms", "--policy", policy, "--reason",
                            "velmorano called", "--label", "tenant=quillfeather")
    manifest = json.loads((capture.extract() / "manifest.json").read_text())
    assert manifest["reason"].startswith("anon_") and manifest["incident"] is None
    assert manifest["labels"]["tenant"].startswith("anon_")
