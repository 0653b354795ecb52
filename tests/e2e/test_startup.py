"""A JVM that is still starting when jdiag first looks at it."""

from support import native


def test_a_capture_that_begins_while_libjvm_is_loading_is_complete(jdiag, jvms, tmp_path):
    """Nothing that was read from the incomplete library may be used afterwards."""
    preload = native.library("slow_libjvm", tmp_path)
    jvm = jvms.target(env={"LD_PRELOAD": str(preload)}, ready="^LOADING")
    capture = jdiag.capture(jvm.pid, "--cpu", "1s", "--dumps", "1")
    report = capture.json
    assert report["capture"]["complete"] and report["capture"]["level"] == "agent"
    assert capture.report("--format", "threads").stdout.count("\tat java.") > 0
    assert "Target.burn" in capture.report("--format", "folded", "--profile", "cpu").stdout
