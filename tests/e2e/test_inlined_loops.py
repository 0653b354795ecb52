"""CPU time in a compiled loop that has no PcDesc is not blamed on the code that runs next."""

import pytest

SOURCE = "sampling/InlinedLoop.java"
NO_POLLS = ["-Xbatch", "-XX:+UseSerialGC"]
MAIN_NOT_COMPILED = "-XX:CompileCommand=exclude,InlinedLoop::main"
PRECISE = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]


def capture_cpu(jdiag, jvm, *more):
    return jdiag.capture(jvm.pid, "--cpu", "1s", "--cpu-interval", "2ms", "--engine", "copy",
                         "--dumps", 0, *more)


def shares(capture, *names):
    """For each name, the share of the workload's time in stacks that have a frame with it."""
    text = capture.report("--format", "folded", "--profile", "cpu").stdout
    rows = [line.rsplit(" ", 1) for line in text.splitlines() if "InlinedLoop.main" in line]
    total = sum(int(weight) for _, weight in rows)
    return [sum(int(weight) for stack, weight in rows if name in stack) / total for name in names]


@pytest.mark.parametrize("mode, candidate", [
    ("before", "InlinedLoop.checksum"), ("after", "InlinedLoop.checksum"),
    ("nested", "InlinedLoop.checksum"), ("interface", "InlinedLoop$Digest.update")])
@pytest.mark.every_jdk
def test_the_loops_method_is_named_and_its_neighbour_is_not_blamed(jdiag, jvms, jdk, mode,
                                                                   candidate):
    capture = capture_cpu(jdiag, jvms.start(SOURCE, mode, jdk=jdk,
                                            options=[*NO_POLLS, MAIN_NOT_COMPILED]))
    maybe, certain, blamed = shares(capture, f"[maybe {candidate}]", ";InlinedLoop.checksum",
                                    ";InlinedLoop.format")
    assert maybe + certain > 0.7 and blamed < 0.25


def test_the_neighbour_is_not_blamed_once_everything_is_inlined_into_main(jdiag, jvms, jdk):
    """The candidate can then be only the interface through which main calls."""
    jvm = jvms.start(SOURCE, "before", jdk=jdk, options=NO_POLLS)
    capture_cpu(jdiag, jvm)
    assert shares(capture_cpu(jdiag, jvm), ";InlinedLoop.format")[0] < 0.25


def test_a_loop_of_the_compiled_method_itself_is_found_there(jdiag, jvms, jdk):
    jvm = jvms.start(SOURCE, "own", jdk=jdk, options=[*NO_POLLS, MAIN_NOT_COMPILED])
    capture = capture_cpu(jdiag, jvm)
    named, blamed = shares(capture, "InlinedLoop.own", ";InlinedLoop.format")
    assert named > 0.9 and blamed < 0.25


@pytest.mark.parametrize("options", [[*NO_POLLS, *PRECISE], ["-Xbatch", "-XX:+UseG1GC"]],
                         ids=["DebugNonSafepoints", "polls"])
@pytest.mark.min_jdk(11)
def test_precise_code_stays_precise(jdiag, jvms, jdk, options):
    capture = capture_cpu(jdiag, jvms.start(SOURCE, "before", jdk=jdk, options=options))
    certain, doubtful = shares(capture, ";InlinedLoop.checksum", "[maybe ")
    assert certain > 0.7 and doubtful < 0.05


@pytest.mark.alone
def test_the_verdict_names_the_compiled_method_and_the_candidates(jdiag, jvms, jdk):
    jvm = jvms.start(SOURCE, "before", jdk=jdk, options=[*NO_POLLS, MAIN_NOT_COMPILED])
    capture = capture_cpu(jdiag, jvm, "--wall", "1s")
    finding = next(each for each in capture.json["findings"] if each["kind"] == "hot-code")
    assert finding["title"].startswith(
        "Hot code in InlinedLoop.before, in an inlined loop: maybe InlinedLoop.checksum")
    assert any("no safepoint poll" in line for line in finding["evidence"])


def test_a_policy_that_hides_the_applications_code_hides_the_candidates(jdiag, jvms):
    jvm = jvms.start(SOURCE, "before", options=[*NO_POLLS, MAIN_NOT_COMPILED])
    capture = capture_cpu(jdiag, jvm)
    text = capture.report("--format", "folded", "--profile", "cpu", "--policy", "external").stdout
    assert "[maybe anon_" in text
    assert "checksum" not in text and "InlinedLoop" not in text
