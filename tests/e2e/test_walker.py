"""The stack walker: samples that AsyncGetCallTrace cannot give, and the copy engine."""

import re
import subprocess

import pytest

from support.program import BINARY

CHECK_WALKER = BINARY.parent / "tests" / "check_walker"


@pytest.fixture
def unthrottled(tmp_path):
    """Options for as many CPU samples as the kernel's tick allows."""
    policy = tmp_path / "policy.json"
    policy.write_text('{"budgets": {"cpu_percent": 100}}')
    return ["--policy", policy, "--cpu-interval", "1ms", "--dumps", "0"]


def engines_of(jdk):
    return ["copy"] if jdk.is_unsafe_for_agct else ["agct", "copy"]


@pytest.mark.alone
@pytest.mark.every_jdk
def test_stacks_of_a_compiler_at_work_are_whole(jdiag, jvms, jdk, unthrottled):
    """bench/walker measures the share; this allows for the noise in a few hundred samples."""
    jvm = jvms.start("bench/Compile.java", 300, jdk=jdk)
    for engine in engines_of(jdk):
        capture = jdiag.capture(jvm.pid, "--cpu", "3s", "--engine", engine, *unthrottled)
        stacks = capture.folded("cpu", "--thread", "main", "--value", "samples")
        assert capture.json["profiles"]["cpu"]["engine"] == engine
        assert stacks.total >= 100
        assert stacks.by_root().get("Compile.main", 0) >= stacks.total * 0.985 - 1


@pytest.mark.alone
@pytest.mark.every_jdk
def test_the_walker_agrees_with_agct(jvms, jdk):
    if "agct" not in engines_of(jdk):
        pytest.skip("AsyncGetCallTrace can abort this JVM")
    if not CHECK_WALKER.exists():
        pytest.skip("check_walker is not built: configure with -DJDIAG_TESTS=ON")
    has_loop_polls = jdk.major >= 11
    jvm = jvms.start("bench/Compile.java", 300, jdk=jdk, options=["-XX:+UseG1GC"] * has_loop_polls)
    report = subprocess.run([CHECK_WALKER, str(jvm.pid), "4"], capture_output=True, text=True,
                            timeout=60, check=True).stdout
    samples, same_methods, same_lines = map(int, re.findall(r"\d+", report.splitlines()[-1]))
    assert samples >= 100
    assert same_methods >= samples * 0.98 - 1, report
    assert report.count("walker [maybe ") <= (0 if has_loop_polls else samples * 0.05), report
    assert same_lines >= samples * 0.85  # AGCT's line is stale in an interpreted top frame


def test_time_in_stubs_goes_to_their_callers(jdiag, jvms, jdk, unthrottled):
    """AsyncGetCallTrace cannot get out of an intrinsic, a dispatch stub or a prologue."""
    not_inlined = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Stubs::*"]
    jvm = jvms.start("walker/Stubs.java", jdk=jdk, options=not_inlined)
    capture = jdiag.capture(jvm.pid, "--cpu", "2s", "--no-redact", *unthrottled)
    for thread, stub in [("copy", "arraycopy"), ("checksum", "CRC32"), ("dispatch", "")]:
        stacks = capture.folded("cpu", "--thread", thread)
        assert stacks.share("Thread.run", f"Stubs.{thread}") > 0.85, stacks.stacks
        assert stacks.share(f"Stubs.{thread}", stub) > 0.5, stacks.stacks
        assert stacks.share("[broken") < 0.03, stacks.stacks


@pytest.mark.parametrize("run", range(3))
def test_the_inlined_caller_of_a_stub_is_found(jdiag, jvms, unthrottled, run):
    """How the loop is laid out, and what else is inlined into it, differs from run to run."""
    jvm = jvms.start("walker/Stubs.java", options=["-Xbatch"])
    capture = jdiag.capture(jvm.pid, "--cpu", "1s", "--no-redact", *unthrottled)
    for thread, stub in [("copy", "arraycopy"), ("checksum", "updateBytesCRC32")]:
        stacks = capture.folded("cpu", "--thread", thread)
        assert stacks.under(f"Stubs.{thread}", stub) > 0.9 * stacks.under(stub) > 0, stacks.stacks


@pytest.mark.parametrize("depth, root", [(1500, "java.lang.Thread.run"), (5000, "[truncated]")])
def test_the_copy_engine_copes_with_deep_stacks(jdiag, jvms, depth, root):
    jvm = jvms.target(f"deep:{depth}")
    capture = jdiag.capture(jvm.pid, "--cpu", "1s", "--engine", "copy", "--no-redact")
    stacks = capture.folded("cpu", "--thread", "deep", "--no-redact")
    heaviest = max(stacks.stacks, key=stacks.stacks.get)
    assert (heaviest[0], heaviest[-1]) == (root, "Target.burn")
    assert heaviest.count("Target.recurse") == min(depth + 1, 2047)


def test_the_copy_engine_shows_native_frames_between_java_frames(jdiag, jvms):
    jvm = jvms.start("walker/Quiet.java")
    capture = jdiag.capture(jvm.pid, "--wall", "500ms", "--engine", "copy", "--no-redact")
    (stack,) = capture.folded("wall", "--thread", "initialising", "--no-redact").stacks
    assert stack[0] == "java.lang.Thread.run"
    initialiser = stack.index("Quiet$Initialising.<clinit>")
    assert stack.index("InstanceKlass::initialize_impl") < initialiser


@pytest.mark.min_jdk(21)
def test_the_copy_engine_walks_a_mounted_virtual_thread(jdiag, jvms, jdk):
    jvm = jvms.target("virtual:10", jdk=jdk)
    stacks = jdiag.capture(jvm.pid, "--cpu", "1s", "--engine", "copy").folded("cpu")
    assert stacks.under("Target.virtualStep") > 0.9 * stacks.under("Target.burn") > 0
    assert stacks.under("Target.burn", "[broken") < 0.05 * stacks.under("Target.burn")
