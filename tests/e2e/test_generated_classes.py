"""A class that the JDK names after a file or an interface shows no more than that name would."""

import gzip
import re
import subprocess

import pytest

OF_FILES = rb"(?i)thistle|4111111111111111|bramble"
OF_INTERFACES = rb"quince"


def found(pattern, data):
    return set(re.findall(pattern, gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data))


@pytest.mark.every_jdk
def test_no_kind_of_evidence_shows_the_name(jdiag, jvms, jdk):
    jvm = jvms.start("redaction/Generated.java", jdk=jdk,
                     options=["-Xmx64m", "-XX:StartFlightRecording=name=own,settings=profile"])
    raw = jdiag.run("threaddump", jvm.pid, "--no-redact").data
    assert b"Thistle_4111111111111111.transform" in raw
    assert (b"Script$" in raw and b"$bramble" in raw) == (jdk.major < 15)
    assert bool(re.search(rb"jdk\.MHProxy\d+\.Generated\$Quince", raw)) == (jdk.major >= 22)

    jdiag.run("attach", jvm.pid, "-d", "1s", "--dumps", 1, "--no-redact", "-o", "raw.age")
    for command, name in ((["JFR.dump", "name=own"], "filename={}/raw.jfr"),
                          (["GC.heap_dump"], "{}/raw.hprof")):
        subprocess.run([jdk.tool("jcmd"), str(jvm.pid), *command, name.format(jdiag.folder)],
                       check=True, capture_output=True, timeout=120)
    for name in ("raw.jfr", "raw.hprof"):
        assert b"Thistle_4111" in (jdiag.folder / name).read_bytes()

    for policy in ("default", "development", "regulated", "external"):
        secrets = OF_FILES + b"|" + OF_INTERFACES if policy == "external" else OF_FILES
        options = ["--policy", policy, "--reason", "test"]
        commands = [["threaddump", jvm.pid], ["heapdump", jvm.pid, "--histogram", "--json"]]
        if policy in ("default", "external"):  # the others have the default's rules
            commands += [["report", "raw.age", "--format", "threads"],
                         ["report", "raw.age", "--format", "pprof", "--profile", "wall"],
                         ["report", "raw.jfr", "--format", "folded"],
                         ["redact", "raw.jfr", "-o", "-"], ["redact", "raw.hprof", "-o", "-"]]
        for command in commands:
            shown = jdiag.run(*command, *options).data
            assert len(shown) > 500
            assert not found(secrets, shown), (policy, command)

    dump = jdiag.run("threaddump", jvm.pid).stdout
    assert re.search(r"\tat (die\.verwandlung\.)?anon_\w+\.transform\(", dump)
    assert re.search(r'^"anon_\w+-export-1" ', dump, re.MULTILINE)
    assert "\tat Generated.work(Generated.java:" in dump
