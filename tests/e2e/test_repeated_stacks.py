"""The agent sends a stack that repeats as a hash. No thread may get another's frames by that."""

import re
import subprocess

import pytest
from pytest import approx

from support import WORKLOADS

SOURCE = "sampling/Twins.java"


def check_routes(capture, profile):
    stacks = capture.by_thread(profile)
    assert stacks.under("[left-", "Twins$Left.handle") > 0.9 * stacks.under("[left-") > 0
    assert stacks.under("[right-", "Twins$Right.handle") > 0.9 * stacks.under("[right-") > 0
    assert stacks.under("[left-", "Twins$Right") == stacks.under("[right-", "Twins$Left") == 0
    return stacks


def lines_of(pprof, capture, threads):
    top = subprocess.run([pprof, "-top", "-cum", "-lines", "-nodefraction=0", "-tagfocus",
                          f"thread={threads}-", capture.extract() / "wall.pb.gz"],
                         capture_output=True, text=True, check=True).stdout
    return set(map(int, re.findall(r"Twins\.byLine Twins\.java:(\d+)", top)))


@pytest.mark.every_jdk
@pytest.mark.parametrize("mode", ["-Xint", "-Xmixed"])
def test_stacks_that_differ_in_one_frame_stay_apart(jdiag, jvms, jdk, pprof, mode):
    """In the interpreter, all these stacks have the same return addresses."""
    jvm = jvms.start(SOURCE, 10, jdk=jdk, options=[mode])
    capture = jdiag.capture(jvm.pid, "-d", "2500ms", "--dumps", 0, "--no-redact")
    wall = check_routes(capture, "wall")
    assert wall.under("[mixed-", "Twins$Left") / wall.under("[mixed-") == approx(0.75, abs=0.2)
    if "alloc" in capture.json["profiles"]:
        check_routes(capture, "alloc")
    source = (WORKLOADS / SOURCE).read_text().splitlines()
    for threads in ("first", "second"):
        (line,) = lines_of(pprof, capture, threads)
        assert source[line - 1].endswith(f"// the {threads} line")


def test_a_jvm_that_may_not_write_large_files_gets_the_same_stacks(jdiag, jvms):
    """The agent then has no memfd to copy stacks into, and reads them one by one."""
    jvm = jvms.start(SOURCE, 10, launcher=["prlimit", "--fsize=100000"])
    check_routes(jdiag.capture(jvm.pid, "--wall", "1s", "--dumps", 0, "--no-redact"), "wall")


def test_no_sample_is_lost_when_a_round_is_larger_than_the_ring(jdiag, jvms):
    """Each round has 300 new stacks of about 45 KB, and the ring holds 8 MB."""
    jvm = jvms.start("bench/Waiters.java", 300, 500, 100, 40, options=["-Xint"])
    capture = jdiag.capture(jvm.pid, "--wall", "2s", "--dumps", 0, "--policy", "development")
    assert capture.json["profiles"]["wall"]["lost"] == 0
    assert capture.folded("wall").under("Waiters.descend") > 0.9 * 300 * 2e9


def test_threads_that_the_first_round_does_not_reach_are_counted(jdiag, jvms):
    """The first round has 100 ms for 2,000 different stacks of 1,500 frames."""
    jvm = jvms.start("bench/Waiters.java", 2000, 1500, 100_000, 40, options=["-Xint"])
    capture = jdiag.capture(jvm.pid, "--wall", "-d", "100ms", "--dumps", 0, status=3)
    assert "threads have no wall-clock samples" in capture.outcome("wall")["message"]
