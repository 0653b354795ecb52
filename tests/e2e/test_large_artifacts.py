"""Artifacts of any size open in bounded memory, also those of format 1, with their huge dumps."""

import gzip
import hashlib
import json
import os
import re
import resource
import shutil
import tarfile

import pytest

from support.artifacts import FORMAT_1, IDENTITY, PUBLIC_KEY, stored, tool

MIB = 1 << 20
MEMORY_BYTES = 300 * MIB

# A dump is the banner and then BLOCK many times. The block's size is a multiple of the tar's.
BANNER = b"Full thread dump X:\n".ljust(tarfile.BLOCKSIZE, b"\n")
FRAME = b"\tat com.example.%s.Service.handle(Service.java:7)\n" % (b"deep" * 60)
THREAD = b'"worker" #9 tid=0x9 nid=9 runnable\n' + FRAME * 900 + b"\n"
THREADS_IN_BLOCK = MIB // len(THREAD)
BLOCK = (THREAD * THREADS_IN_BLOCK).ljust(MIB, b"\n")


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def run(jdiag, *arguments, **more):
    return jdiag.run(*arguments, preexec_fn=limit_memory, timeout=600, **more)


def tar_pieces(dump_mib, dumps=1, expires="2200-01-01T00:00:00Z"):
    """A plain artifact of format 1, as a list of bytes in which BLOCK occurs many times."""
    with tarfile.open(FORMAT_1 / "plain.tar") as tar:
        manifest = json.load(tar.extractfile("manifest.json"))
    dump = [BANNER] + [BLOCK] * dump_mib
    digest = hashlib.sha256()
    for piece in dump:
        digest.update(piece)
    metrics = b'{"series":[]}'
    members = {f"threads/{number + 1:03}.txt": dump for number in range(dumps)}
    manifest["label"]["expires"] = expires
    manifest["dumps"] = [{"member": name, "time_ns": 0} for name in members]
    manifest["members"] = {name: {"sha256": digest.hexdigest()} for name in members}
    manifest["members"]["metrics.json"] = {"sha256": hashlib.sha256(metrics).hexdigest()}

    pieces = []
    for name, content in {"manifest.json": [json.dumps(manifest).encode()], **members,
                          "metrics.json": [metrics]}.items():
        header = tarfile.TarInfo(name)
        header.size = sum(map(len, content))
        pieces += [header.tobuf(tarfile.USTAR_FORMAT), *content,
                   bytes(-header.size % tarfile.BLOCKSIZE)]
    return [*pieces, bytes(2 * tarfile.BLOCKSIZE)]


def threads_of(report):
    return [dump["threads"] for dump in report.json["dumps"]]


def test_a_dump_of_over_a_gibibyte_is_read(jdiag):
    packed_block = gzip.compress(BLOCK)
    (jdiag.folder / "a.tar.gz").write_bytes(b"".join(
        packed_block if piece is BLOCK else gzip.compress(piece) for piece in tar_pieces(1030)))
    assert threads_of(run(jdiag, "report", "a.tar.gz", "--json")) == [1030 * THREADS_IN_BLOCK]


def test_a_file_of_over_a_gibibyte_is_pruned(jdiag):
    """Without a key, prune checks only the header and the length. So the rest can be a hole."""
    header = re.match(rb".*?\n--- .{43}\n", (FORMAT_1 / "expired.tar.age").read_bytes(), re.S)[0]
    header = re.sub(rb"payload=\d+", b"payload=%d" % (1030 * MIB), header)
    path = jdiag.folder / "a.tar.age"
    path.write_bytes(header)
    os.truncate(path, len(header) + 1030 * MIB)
    run(jdiag, "prune", ".", "--delete")
    assert not path.exists()


@pytest.fixture(scope="module")
def medium():
    """More than jdiag keeps in memory."""
    return b"".join(tar_pieces(18, dumps=2))


@pytest.mark.parametrize("options", [[], ["--armor"]], ids=["age", "armor"])
def test_what_does_not_fit_in_memory_is_read_from_a_pipe(jdiag, medium, options):
    data = tool("age", "-e", "-r", PUBLIC_KEY, *options, input=medium).stdout
    run(jdiag, "extract", "-", "-i", IDENTITY, "-o", "out", input=data)
    for name in ("001.txt", "002.txt"):
        assert (jdiag.folder / "out" / "threads" / name).read_bytes() == BANNER + BLOCK * 18


def test_damage_at_the_end_is_found_before_anything_is_written(jdiag, medium):
    at = medium.rindex(b"deep")
    for data, cause in ((medium[:at] + b"D" + medium[at + 1:], "002.txt does not match"),
                        (medium[:-600], "cut off")):
        assert cause in run(jdiag, "extract", "-", "-o", "out", input=data, status=1).stderr
        assert not os.listdir(jdiag.folder)


def test_a_full_disk_is_named_and_does_not_stop_a_hold(jdiag, medium):
    (jdiag.folder / "a.tar").write_bytes(medium)

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    result = jdiag.run("report", "a.tar", preexec_fn=limit_files, status=1)
    assert "cannot write an encrypted temporary file" in result.stderr
    jdiag.run("hold", "a.tar", "--reason", "case 7", preexec_fn=limit_files)


@pytest.mark.thorough
def test_every_command_takes_an_artifact_of_1_4_gb(jdiag):
    stored(jdiag, "identity.txt")
    folder = jdiag.folder / "kept"
    folder.mkdir()
    plain = folder / "a.tar"
    try:
        with open(plain, "wb") as file:
            file.writelines(tar_pieces(670, dumps=2, expires="2026-12-26T00:00:00Z"))
        tool("age", "-e", "-r", PUBLIC_KEY, "-o", folder / "a.age", plain)
        run(jdiag, "hold", plain, "--reason", "case 7")
        assert run(jdiag, "inspect", plain, "--json").json[0]["held"]
        shutil.copy(folder / "a.tar.hold", folder / "a.age.hold")
        threads = [670 * THREADS_IN_BLOCK] * 2
        assert threads_of(run(jdiag, "report", folder / "a.age", "--json")) == threads
        run(jdiag, "extract", plain, "-o", folder / "out")
        assert (folder / "out/threads/002.txt").stat().st_size == len(BANNER) + 670 * MIB

        run(jdiag, "redact", plain, "-o", "copy.age")
        assert (jdiag.folder / "copy.age").stat().st_size < MIB
        run(jdiag, "hold", "copy.age", "--reason", "case 7")
        assert threads_of(run(jdiag, "report", "copy.age", "--json")) == threads
        run(jdiag, "diff", plain, "copy.age")

        run(jdiag, "prune", folder, "--delete")
        assert plain.exists()
        run(jdiag, "hold", plain, "--release", "--reason", "closed")
        run(jdiag, "prune", folder, "--delete")
        assert not plain.exists()
    finally:
        shutil.rmtree(folder)
