"""Builds of the JDK that jdiag has not met: without symbols, or of a future release."""

import re
import shutil

import pytest

from support import jdks, process

FUTURE = 97


@pytest.fixture
def home(tmp_path):
    """For a copy of a JDK, which is too large to leave behind."""
    yield tmp_path / "jdk"
    shutil.rmtree(tmp_path / "jdk", ignore_errors=True)


def start_stuck(jvms, jdk, home, **more):
    jdks.compiled("targets/Target.java", jdk)
    jvm = jvms.stuck("stuck:30", jdk=jdks.stripped(jdk, home), **more)
    assert str(home) in process.thread_file(jvm.pid, jvm.pid, "maps")
    return jvm


@pytest.mark.every_jdk
def test_without_symbols_the_thread_that_holds_up_a_safepoint_is_named(jdiag, jvms, jdk, home):
    jvm = start_stuck(jvms, jdk, home, options=["-XX:-UsePerfData"])
    target = jdiag.run("threaddump", jvm.pid, "--outside", "--no-redact", "--json").json["target"]
    jvm.process.kill()
    assert (target["condition"], target["stalled_by"]) == ("stuck before a safepoint", ["stuck"])


def test_without_symbols_a_busy_thread_is_not_taken_for_a_stall(jdiag, jvms, jdk, home):
    jdks.compiled("targets/Target.java", jdk)
    jvm = jvms.target("busy", jdk=jdks.stripped(jdk, home))
    target = jdiag.run("threaddump", jvm.pid, "--outside", "--json").json["target"]
    assert not target.get("condition") and not target.get("stalled_by")


def test_without_symbols_the_stall_trigger_fires(jdiag, jvms, jdk, home):
    jvm = start_stuck(jvms, jdk, home)
    watch = jdiag.start("watch", jvm.pid, "--when", "stall:1s", "--tail", "500ms", "--no-agent")
    process.wait_until(lambda: list(jdiag.folder.glob("jdiag-*")), "an artifact")
    watch.terminate()
    assert "cannot fire" not in jdiag.finish(watch).stderr
    jvm.process.kill()
    report = jdiag.run("report", min(jdiag.folder.glob("jdiag-*")), "--json").json
    assert (report["watch"]["trigger"], report["verdict"]["state"]) == ("stall", "stalled")


def start_as_future(jvms, jdk, home, *renamed):
    """Runs Quiet.java on a JDK that gives another release's number, and lacks some field names."""
    def change(library):
        data = library.read_bytes()
        version = re.search(rb" VM \((\d\d[^)\0]*)\) for linux-", data)[1]
        data = data.replace(version, b"%d%s" % (FUTURE, version[2:]))
        for name in renamed:
            data = data.replace(b"%s\0" % name, b"%s\0" % name.upper())
        library.write_bytes(data)

    jdks.compiled("walker/Quiet.java", jdk)
    return jvms.start("walker/Quiet.java", jdk=jdks.with_changed_libjvm(jdk, home, change),
                      options=["-Xshare:off"])


def refusal(jdiag, jvm):
    """What is said of a JVM that is not walked."""
    dump = jdiag.run("threaddump", jvm.pid, "--outside", status=3)
    assert "\tat " not in dump.stdout
    said = " ".join(dump.stderr.split())
    assert "does not know this JVM's layout" in said and "use a newer jdiag" in said
    return said


@pytest.mark.min_jdk(25)
def test_a_future_release_that_fits_is_walked(jdiag, jvms, jdk, home):
    jvm = start_as_future(jvms, jdk, home)
    report = jdiag.run("threaddump", jvm.pid, "--outside", "--json").json
    assert f"VM ({FUTURE}" in jdiag.run("threaddump", jvm.pid, "--outside", "--no-redact").stdout
    assert report["dumps"][0]["deadlocks"] == 2
    capture = jdiag.capture(jvm.pid, "--wall", "500ms", "--no-redact")
    assert capture.json["profiles"]["wall"]["engine"] == "copy"
    assert capture.folded("wall", "--thread", "compiled").share("Thread.run", "Quiet.inlined") == 1


@pytest.mark.min_jdk(17)
def test_a_future_release_whose_tables_do_not_fit_is_refused(jdiag, jvms, jdk, home):
    jvm = start_as_future(jvms, jdk, home, b"_scopes_pcs_offset")
    assert f"Java {FUTURE} does not describe nmethod::_scopes_pcs_offset" in refusal(jdiag, jvm)
    if jdk.major >= 25:  # an older one cannot take the requests that a later release gets
        assert "at Quiet.inlined(" in jdiag.run("threaddump", jvm.pid).stdout


def test_another_encoding_fails_the_self_check(jdiag, jvms, default_jdk, home):
    """JDK 17's tables fit, but its debug records are not encoded as the newest release's are."""
    if default_jdk.major != 17:
        pytest.skip("no JDK 17")
    jvm = start_as_future(jvms, default_jdk, home)
    assert f"self-check on Java {FUTURE}, its compiled methods could not" in refusal(jdiag, jvm)
