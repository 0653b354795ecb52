"""No planted secret comes out anywhere, and names stay useful."""

import gzip
import json
import re
import socket
import subprocess

import pytest

from support import canaries

PSEUDONYM = r"anon_[b-z]{8}"
FORMATS = ("text", "json", "folded", "pprof", "threads")

# Of QuoteService's 24, those in thread names. Most of the rest are never collected.
IN_THREAD_NAMES = {
    "CANARY-tenant-7731", "alice.CANARY@example.com", "bob.canary@example.com",
    "CANARY-order-90210", "CANARYurltoken9f3a", "carol.CANARY%40example.com",
    "Q0FOQVJZLXNlc3Npb24", "velmorano", "quillfeather", "tarquin.oddsby", "ostrevant",
    "CANARY-batch-0412",
}

# A thread's name, the secret in it, and what is left; a star is one pseudonym.
NAMES = [
    ("brightwater-export-12", "brightwater", "*-export-12"),
    ("brightwater-export-13", "brightwater", "*-export-13"),
    ("worker-meadow-3", "meadow", "worker-*-3"),
    ("Lantern housekeeper", "Lantern", "* housekeeper"),
    ("patient-48213377-worker", "48213377", "patient-*-worker"),
    ("sms +44 7700 900461", "900461", "sms +*"),
    ("RMI TCP Connection(3)-198.51.100.73", "198.51.100.73", "RMI TCP Connection(3)-*"),
    ("job-7c9e6679-7425-40de-944b-e07fc1f90ae7", "7c9e6679-7425", "job-*"),
    ("mailer-ilse.varnhagen@example.org", "varnhagen", "mailer-*"),
    ("OkHttp https://lab.example.org/biopsy?id=7", "biopsy", "OkHttp *"),
    ("pool-2-thread-9 select * from ward where dx='measles'", "measles", "pool-2-thread-9 *"),
    ("kafka-producer-network-thread | oncology", "oncology", "kafka-producer-network-thread | *"),
    ("import-Ветрова-2", "Ветрова", "import-*-2"),
    ("cache-refresher 🩺 患者", "患者", "cache-refresher *"),
    ("retry\\n\tat quince.Quince.quince(Quince.java:1)", "quince", "retry *"),
    ("writer \"thistle\"\\n\x1b[2J", "thistle", "writer *"),
    ("reader\\n\t- locked <0x1> (a Bramble)\\n", "Bramble", "reader *"),
]
OPTIONS = {
    "-Dhollyhock.key=v": "hollyhock",
    "-XX:HeapDumpPath=/var/tmp/foxglove/heap.hprof": "foxglove",
    "-XX:ErrorFile=hs_err_pid%p.log": "hs_err",
}


def decoded(data):
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def outputs(jdiag, pid, *options):
    """Everything that the commands print or write about a JVM, keyed by where it appeared."""
    found = {}

    def run(*arguments):
        result = jdiag.run(*arguments, status=None)
        assert result.status in (0, 3), result.stderr
        found[" ".join(map(str, arguments))] = decoded(result.data) + result.stderr.encode()

    run("attach", pid, "-d", "2s", *options)
    [artifact] = jdiag.folder.glob("*.tar.age")
    run("inspect", artifact)
    run("extract", artifact, "-o", "members")
    for name in FORMATS:
        run("report", artifact, "--format", name, *options)
    for member in (jdiag.folder / "members").glob("*.pb.gz"):
        run("report", artifact, "--format", "folded", "--by-thread", *options,
            "--profile", member.name.split(".")[0])
    for name in ("text", "summary", "json"):
        run("threaddump", pid, "--locks", "--format", name, *options)
    for path in jdiag.folder.rglob("*"):
        found[str(path)] = path.name.encode()
        if path.is_file():
            found[str(path)] += decoded(path.read_bytes())
    return found


def places_of(secret, found):
    spellings = (secret.encode(), json.dumps(secret)[1:-1].encode(), secret.encode("utf-16-le"))
    return [place for place, data in found.items() if any(one in data for one in spellings)]


def leaks(secrets, found):
    return {secret: places for secret in secrets if (places := places_of(secret, found))}


def thread_names(dump):
    return re.findall(r'^"(.*)" .*tid=', dump, re.MULTILINE)


@pytest.fixture
def clinic(jvms, jdk, tmp_path):
    names = tmp_path / "names.txt"
    names.write_text("".join(f"{name}\n" for name, _, _ in NAMES), encoding="utf-8")
    return jvms.start("redaction/Clinic.java", names, jdk=jdk, options=list(OPTIONS))


@pytest.mark.min_jdk(17)
@pytest.mark.parametrize("scenario, export_pools", [("lock-convoy", {0}),
                                                    ("thread-leak", {1, 2, 3, 4})])
def test_no_canary_comes_out(jdiag, jvms, jdk, scenario, export_pools):
    found = outputs(jdiag, jvms.quote_service(scenario, jdk=jdk).pid)
    assert len(canaries()) == 24
    assert not leaks(canaries(), found)

    names = thread_names((jdiag.folder / "members" / "threads" / "001.txt").read_text())
    workers = [name for name in names if re.match(r"http-nio-127\.0\.0\.1-auto-1-exec-\d+", name)]
    assert len(workers) == 50
    assert "rate-refresher" in names
    pools = {name.rsplit("-", 1)[0] for name in names if re.search(r"-export-\d+$", name)}
    assert len(pools) in export_pools


def test_without_redaction_the_same_search_finds_the_canaries(jdiag, jvms):
    found = outputs(jdiag, jvms.quote_service("lock-convoy").pid, "--no-redact")
    leaked = leaks(canaries(), found)
    assert set(leaked) >= IN_THREAD_NAMES
    for member in ("wall.pb.gz", "001.txt"):
        assert any(place.endswith(member) for place in leaked["velmorano"])


def test_secrets_of_other_shapes_do_not_come_out(jdiag, clinic):
    found = outputs(jdiag, clinic.pid)
    assert not leaks([secret for _, secret, _ in NAMES] + list(OPTIONS.values()), found)
    manifest = json.loads((jdiag.folder / "members" / "manifest.json").read_text())
    assert manifest["target"]["host"] != socket.gethostname()

    names = thread_names((jdiag.folder / "members" / "threads" / "001.txt").read_text())
    shapes = [re.sub(PSEUDONYM, "*", name) for name in names]
    assert {shape for shape in shapes if "*" in shape} == {left for *_, left in NAMES}

    pool = {name.rsplit("-", 1)[0] for name in names if "-export-" in name}
    assert len(pool) == 1
    assert any(place.endswith("wall.pb.gz") for place in places_of(pool.pop(), found))


def test_without_redaction_those_secrets_are_found(jdiag, clinic):
    found = outputs(jdiag, clinic.pid, "--no-redact")
    secrets = {secret for _, secret, _ in NAMES} | set(OPTIONS.values())
    assert set(leaks(secrets, found)) == secrets


def test_a_dump_is_what_jstack_prints(jdiag, clinic):
    def steady(dump):
        """The threads whose stacks do not change, without the numbers that do."""
        dump = re.sub(r"(cpu|elapsed)=[\d.]+|0x[0-9a-f]{16}", "N", dump)
        entries = re.findall(r'^"(?:loader-\d|waiter|notifier|Finalizer|ForkJoinPool-1-worker-1)" '
                             r'.*?\n\n(?=")', dump, re.MULTILINE | re.DOTALL)
        return entries, re.findall(r"^  waiting .*|^Found .*", dump, re.MULTILINE)

    theirs = subprocess.run([clinic.jdk.tool("jstack"), "-l", str(clinic.pid)], check=True,
                            capture_output=True, timeout=60).stdout.decode(errors="replace")
    ours = jdiag.run("threaddump", clinic.pid, "--locks", "--no-redact").stdout
    entries, report = steady(ours)
    assert len(entries) >= 5 and "Found 1 deadlock." in report
    assert (entries, report) == steady(theirs)
    assert "withheld" not in ours
    assert "\x1b" not in ours
    assert '"cache-refresher 🩺 患者" ' in ours


@pytest.mark.min_jdk(21)
def test_virtual_threads_are_listed_with_redacted_names(jdiag, jvms, jdk, tmp_path):
    names = tmp_path / "names.txt"
    names.write_text("meadow-export-1\nthistle-1\nbramble-1\n")
    jvm = jvms.start("redaction/Clinic.java", names, jdk=jdk)
    dump = jdiag.run("threaddump", jvm.pid).stdout
    assert re.search(rf'^"{PSEUDONYM}-export-1" #\d+ .* nid=0 virtual ', dump, re.MULTILINE)
    assert "meadow" not in dump


@pytest.mark.every_jdk
def test_a_name_that_is_shaped_like_a_dump_gives_no_frames(jdiag, jvms, jdk, tmp_path):
    def entry(name):
        return (f'{name}" #7 prio=5 os_prio=0 tid=0x00006e3c4c0b5800 nid=0x1a2b runnable [0x0]\\n'
                "\tat quince.Quince.quince(Quince.java:1)\\n\\n")

    pasted = ("job\\nFull thread dump OpenJDK 64-Bit Server VM (25.202-b08 mixed mode):\\n\\n"
              + entry('"a') + entry('"b') + "JNI global references: 1\\n")
    seamless = entry("job") + entry('"a') + '"b'
    names = tmp_path / "names.txt"
    names.write_text(f"{pasted}\n{seamless}\nfirst\nlast\n")
    jvm = jvms.start("redaction/Clinic.java", names, jdk=jdk)
    for way in ("--attach", "--outside"):
        dump = jdiag.run("threaddump", jvm.pid, way).stdout
        assert "quince" not in dump.lower()
        assert {"main", "first", "last", "waiter", "notifier"} <= set(thread_names(dump))
        assert len(re.findall(r'^"job anon_\w+" (?!.* virtual )', dump, re.MULTILINE)) == 2

    names.write_text(f"{pasted}\nfirst\nlast\n")
    jvm = jvms.start("redaction/Clinic.java", names, jdk=jdk)
    saved = subprocess.run([jdk.tool("jstack"), str(jvm.pid)], check=True, capture_output=True,
                           timeout=60).stdout
    dump = jdiag.run("redact", "-", input=saved).stdout
    assert b"quince" in saved and "quince" not in dump.lower() and "main" in thread_names(dump)


def test_a_policy_file_keeps_words_and_refuses(jdiag, jvms, tmp_path):
    names = tmp_path / "names.txt"
    names.write_text("meadow-1\nthistle-1\nbramble-1\n")
    jvm = jvms.start("redaction/Clinic.java", names)
    policy = tmp_path / "site.json"
    policy.write_text(json.dumps({"name": "site", "allow": {"unredacted": False},
                                  "redaction": {"keep_words": ["meadow"]}}))

    dump = jdiag.run("threaddump", jvm.pid, "--policy", policy).stdout
    assert "meadow-1" in thread_names(dump) and "thistle" not in dump

    refused = jdiag.run("threaddump", jvm.pid, "--no-redact", env={"JDIAG_POLICY": str(policy)},
                        status=4)
    assert "allow.unredacted" in refused.stderr and not refused.data

    policy.write_text('{"alow": {}}')
    wrong = jdiag.run("threaddump", jvm.pid, "--policy", policy, status=1)
    assert 'unknown key "alow"' in wrong.stderr
