"""Dumps that running JVMs write by their own means."""

import re
import signal
import subprocess

import pytest

from support import dumps, process

SECRETS = ("zorbcorp", "quuxley", "48213377", "blarg")
NAMES = [
    "zorbcorp-export-1",
    'say "quuxley" twice',
    r"two\n\tat blarg.Blarg.blarg(Blarg.java:1)\nblarg.Blarg.blarg(Blarg.java:1)\nlines",
    "order-48213377-worker",
    "quuxley@example.com",
]


def start_clinic(jvms, jdk, tmp_path):
    (tmp_path / "names").write_text("\n".join(NAMES).replace(r"\t", "\t"))
    return jvms.start("redaction/Clinic.java", tmp_path / "names", jdk=jdk)


def assert_redacted(jdiag, data):
    for arguments in (["redact"], ["report"], ["report", "--json"]):
        result = jdiag.run(*arguments, "-", input=data)
        assert [word for word in SECRETS if word in (result.stdout + result.stderr).lower()] == []


def test_kill_3(jdiag, jvms, jdk, tmp_path):
    jvm = start_clinic(jvms, jdk, tmp_path)
    for count in (1, 2):
        jvm.process.send_signal(signal.SIGQUIT)
        process.wait_until(lambda: jvm.output().count("Found 1 deadlock") == count, "the dump")
    text = jvm.output()

    report = jdiag.run("report", "-", "--json", input=text.encode()).json
    assert report["target"]["java_version"] == jdk.version
    assert report["outcomes"] == []
    assert [dump["deadlocks"] for dump in report["dumps"]] == [1, 1]
    assert sum(dump["threads"] for dump in report["dumps"]) == text.count(" tid=0x")
    assert sum(dump["withheld_lines"] for dump in report["dumps"]) == 0

    whole = dumps.printed(jdiag, text.encode())
    initialising = "- waiting on the Class initialization monitor for Clinic$Slow"
    assert whole.count(initialising) == text.count(initialising)
    chatter = "INFO blarg paid for order 48213377\n"
    noisy = chatter + re.sub(r"(?m)^(\tat Clinic.*\n|\n)", rf"\1{chatter}", text) + chatter
    for name, log in dumps.LOG_FORMATS.items():
        assert dumps.printed(jdiag, log(text)) == whole, name
        assert dumps.counts(jdiag.run("report", "-", "--json", input=log(noisy)).json) == (
            dumps.counts(report)), name
    assert_redacted(jdiag, noisy.encode())
    assert_redacted(jdiag, dumps.LOG_FORMATS["docker"](noisy))


@pytest.mark.min_jdk(21)
def test_dump_to_file(jdiag, jvms, jdk, tmp_path):
    jvm = start_clinic(jvms, jdk, tmp_path)
    for form in ("plain", "json"):
        path = tmp_path / form
        subprocess.run([jdk.tool("jcmd"), str(jvm.pid), "Thread.dump_to_file", f"-format={form}",
                        path], check=True, capture_output=True, timeout=60)
        text = path.read_text()
        report = jdiag.run("report", path, "--json").json
        [dump] = report["dumps"]
        assert dump["threads"] == len(re.findall(r'^#\d+ "|"tid":', text, re.M))
        assert sum(dump["states"].values()) == (dump["threads"] if jdk.major >= 25 else 0)
        assert dump["withheld_lines"] == 0 and report["outcomes"] == []
        assert report["target"]["java_version"] == jdk.version

        whole = dumps.printed(jdiag, path.read_bytes())
        assert re.search(r'^"zorbcorp-export-1" .* virtual', whole, re.M)
        if jdk.major >= 25:
            assert "- waiting to lock <" in dumps.entry(whole, NAMES[-2])
            assert "- parking to wait for " in dumps.entry(whole, NAMES[-1])
        assert_redacted(jdiag, path.read_bytes())

        cut = text[:text.rindex("Clinic.rest(") + 3].encode()
        assert "cut off" in jdiag.run("redact", "-", input=cut, status=3).stderr


def test_thread_info_to_string(jdiag, jvms, jdk):
    text = jvms.start("files/Infos.java", jdk=jdk).output()
    [dump] = jdiag.run("report", "-", "--json", input=text.encode()).json["dumps"]
    assert dump["threads"] == sum(dump["states"].values()) == len(re.findall('^"', text, re.M))
    assert dump["withheld_lines"] == 0

    assert "Ledger" not in dumps.entry(text, "holder")
    whole = dumps.printed(jdiag, text.encode())
    waiter = dumps.entry(whole, "waiter")
    awaited = re.search(r"- waiting to lock (<\w+> \(a Infos\$Ledger\))", waiter)
    assert f"(Truncated Stack)\n\t- locked {awaited[1]}" in dumps.entry(whole, "holder")


@pytest.mark.jvmti
def test_jdiags_own_output_is_read_back(jdiag, jvms):
    jvm = jvms.start("targets/Deadlocks.java")
    outside = jdiag.run("threaddump", jvm.pid, "--outside", "--no-redact").data
    assert jdiag.run("report", "-", "--json", input=outside).json["outcomes"] == []
    assert dumps.printed(jdiag, outside) == outside.decode()

    capture = jdiag.capture(jvm.pid, "--cpu", "--wall", "--alloc", "-d", "500ms")
    for profile in ("cpu", "wall", "alloc"):
        view = ("--format", "folded", "--profile", profile, "--by-thread")
        folded = capture.report(*view).data
        assert folded and jdiag.run("report", "-", *view, input=folded).data == folded
        pprof = capture.report("--format", "pprof", "--profile", profile).data
        assert jdiag.run("report", "-", *view, input=pprof).data == folded
