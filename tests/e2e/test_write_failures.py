"""Whatever goes wrong while an artifact is made leaves a whole one or none, and no plaintext."""

import collections
import gzip
import io
import os
import random
import re
import shutil
import tarfile

import pytest

from support.artifacts import IDENTITY, PUBLIC_KEY, confined, stored, tool
from support.program import BINARY

FAILING_MALLOC = BINARY.parent / "tests" / "failing_malloc"
SECRET = "velmorano"
ROUNDS = 1000 if os.environ.get("JDIAG_TEST_THOROUGH") else 60


@pytest.fixture(scope="module")
def jvm(shared_jvms, tmp_path_factory):
    names = tmp_path_factory.mktemp("names") / "names.txt"
    names.write_text("".join(f"{SECRET}-export-{n}\n" for n in range(3)))
    return shared_jvms.start("redaction/Clinic.java", names)


@pytest.fixture(params=["capture", "copy"])
def line(request, jdiag, jvm):
    """A command that writes out/a, from text that has the secret."""
    (jdiag.folder / "out").mkdir()
    jdiag.env["TMPDIR"] = str(jdiag.folder / "out")
    stored(jdiag, "identity.txt", "../unused")
    jdiag.run("threaddump", jvm.pid, "--no-redact", "-o", "raw")
    words = ["threaddump", jvm.pid, "--redact"] if request.param == "capture" else ["redact", "raw"]
    return [*words, "-r", PUBLIC_KEY, "-o", "out/a"]


def outcome(jdiag, result):
    """Checks what is left and removes it. Returns whether that was an artifact."""
    assert SECRET not in result.stderr and SECRET.encode() not in result.data
    out = jdiag.folder / "out"
    left = os.listdir(out)
    assert left == ["a"] if result.status in (0, 3) else left in ([], ["a"])
    if left:
        plain = tool("age", "-d", "-i", IDENTITY, out / "a").stdout
        with tarfile.open(fileobj=io.BytesIO(plain)) as tar:
            for member in tar:
                decode = gzip.decompress if member.name.endswith(".gz") else bytes
                assert SECRET.encode() not in decode(tar.extractfile(member).read())
        jdiag.run("report", out / "a")
        (out / "a").unlink()
    return bool(left)


def calls_that_write_the_artifact(jdiag, line):
    """Each system call, as its name and its number among those, from the last O_TMPFILE on."""
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    jdiag.launcher = ["strace", "-o", jdiag.home / "trace"]
    jdiag.run(*line)
    jdiag.launcher = []
    (jdiag.folder / "out" / "a").unlink()
    counts, calls = collections.Counter(), []
    for name, rest in re.findall(r"^(\w+)\((.*)", (jdiag.home / "trace").read_text(), re.M):
        counts[name] += 1
        calls = [] if "O_TMPFILE" in rest else calls
        calls.append((name, counts[name]))
    return calls


@pytest.mark.parametrize("failure", ["signal=KILL", "error=ENOSPC"])
def test_at_each_system_call(jdiag, line, failure):
    made = set()
    for name, number in calls_that_write_the_artifact(jdiag, line):
        if failure != "signal=KILL" and name not in ("write", "fsync", "linkat", "openat"):
            continue
        jdiag.launcher = ["strace", "-o", "/dev/null", f"-einject={name}:{failure}:when={number}"]
        result = jdiag.run(*line, status=None)
        jdiag.launcher = []
        made.add(outcome(jdiag, result))
    assert made == {True, False}
    jdiag.run("audit", "--verify")


def test_on_a_full_disk(jdiag, line):
    script = 'folder=$1; shift; "$@"; status=$?; cp -a "$folder/." copy; exit $status'
    inside = confined(jdiag, "--size", 32768, "--tmpfs", jdiag.folder / "out", "sh", "-c", script,
                      "sh", "out")
    assert "No space left" in inside.run(*line, status=1).stderr
    assert os.listdir(jdiag.folder / "copy") == []


def test_with_allocations_that_fail(jdiag, line):
    if not FAILING_MALLOC.exists():
        pytest.skip("build it with -DJDIAG_TESTS=ON")

    def run(**settings):
        jdiag.binary = FAILING_MALLOC
        result = jdiag.run(*line, status=None, env={name: str(n) for name, n in settings.items()})
        jdiag.binary = BINARY
        assert result.status in (0, 1, 3), (settings, result.stderr)
        return result, outcome(jdiag, result)

    total = int(re.search(r"allocations: (\d+)", run(MALLOC_COUNT=1)[0].stderr)[1])
    chosen = random.Random(8).sample(range(1, total), min(ROUNDS, total - 1))
    made = {run(**{"MALLOC_FAIL_AT" if i % 3 else "MALLOC_FAIL_FROM": number})[1]
            for i, number in enumerate(chosen)}
    assert made == {True, False}
