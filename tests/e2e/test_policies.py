"""Each rule of a policy, allowing and refusing; the site policy; and the built-in policies."""

import gzip
import json
import re
import time

import pytest

from support import ROOT, java_tools
from support.artifacts import IDENTITY, PUBLIC_KEY, log_of, policy_file, stored, tool, under_site

BRIEF = "--cpu 250ms --dumps 0"
DUMP = "threaddump"
NOBODY = 4194305  # above any process id, so a command that looks for it fails with 1
OTHER_KEY = "age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p"

# The key, its value, a command that it allows, and one that it refuses.
RULES = [
    ("allow.signals", ["cpu"], f"attach {BRIEF}", "attach --wall"),
    ("allow.signals", ["cpu"], "attach -d 250ms", DUMP),
    ("allow.signals", ["dumps", "jfr"], DUMP, "attach --jfr"),
    ("allow.signals", ["histogram"], "heapdump --histogram -y", "attach"),
    ("allow.signals", ["dumps"], "attach -d 250ms", "heapdump --histogram"),
    ("allow.levels", ["attach"], DUMP, f"{DUMP} --outside"),
    ("allow.levels", ["attach"], "attach -d 250ms", "attach --cpu"),
    ("allow.levels", ["attach", "agent"], "attach --alloc 250ms", "attach --cpu --no-agent"),
    ("allow.levels", ["attach", "outside"], "attach -d 250ms", "attach --alloc"),
    ("allow.levels", ["outside"], f"{DUMP} --outside", f"{DUMP} --attach"),
    ("allow.levels", ["outside"], "heapdump --histogram", "heapdump --histogram --all"),
    ("allow.plaintext", False, f"{DUMP} -o a", f"{DUMP} -o b --plaintext"),
    ("allow.unredacted", False, DUMP, f"{DUMP} --no-redact"),
    ("allow.unredacted", False, "doctor", "attach --no-redact"),
    ("allow.heap_dump", False, "heapdump --histogram -y", "heapdump --reason leak -y"),
    ("limits.duration", "300ms", "attach", "attach -d 301ms"),
    ("limits.duration", "300ms", f"{DUMP} --count 2 --every 300ms", f"{DUMP} --count 2"),
    ("limits.cpu_interval", "30ms", f"attach {BRIEF} --cpu-interval 30ms",
     "attach --cpu-interval 29ms"),
    ("limits.cpu_interval", "30ms", f"attach {BRIEF}", "attach --jfr"),
    ("limits.wall_interval", "80ms", f"attach {BRIEF} --wall-interval 80ms",
     "attach --wall-interval 79ms"),
    ("limits.alloc_interval", "1m", f"attach {BRIEF} --alloc-interval 1m",
     "attach --alloc-interval 1023k"),
    ("retention.longest", "2d", f"{DUMP} -o a --retain 2d", f"{DUMP} -o b --retain 49h"),
    ("require.reason", True, f"{DUMP} --reason slow", f"{DUMP} --incident 7"),
    ("require.incident", True, f"{DUMP} --incident 7", f"{DUMP} --reason slow"),
    ("require.recipient", True, f"{DUMP} -o a -r {PUBLIC_KEY}", f"{DUMP} -o b"),
    ("require.audit", True, DUMP, f"{DUMP} --audit file --audit /dev/null"),
    ("recipients.always", [PUBLIC_KEY], f"{DUMP} -o a", f"{DUMP} -o b --plaintext"),
    ("recipients.only", [PUBLIC_KEY], f"{DUMP} -o a -r {PUBLIC_KEY}",
     f"{DUMP} -r {OTHER_KEY} -o b"),
    ("recipients.only", [PUBLIC_KEY], DUMP, f"{DUMP} -o b"),
]


def nested(key, value):
    group, name = key.split(".")
    return {group: {name: value}}


def manifest_of(path, identity):
    tar = tool("age", "-d", "-i", identity, path).stdout
    return json.loads(tool("tar", "xO", "manifest.json", input=tar).stdout)


@pytest.fixture(scope="module")
def jvm(shared_jvms):
    return shared_jvms.target()


@pytest.mark.parametrize("key, value, allowed, refused", RULES,
                         ids=[f"{row[0]}-{row[3][:40]}" for row in RULES])
@pytest.mark.jvmti
def test_a_rule_allows_and_refuses(jdiag, jvm, key, value, allowed, refused):
    policy = policy_file(jdiag, nested(key, value))
    result = jdiag.run(*refused.split(), NOBODY, "--policy", policy, status=4)
    assert f"({key})" in result.stderr and not result.data
    assert not list(jdiag.folder.iterdir()) and not jdiag.identity.exists()
    assert (log_of(jdiag)[-1]["action"], log_of(jdiag)[-1]["rule"]) == ("refusal", key)
    jdiag.run(*refused.split(), NOBODY, status=1)
    jdiag.run(*allowed.split(), jvm.pid, "--policy", policy)


@pytest.mark.parametrize("line", ["extract -o out", "report --format folded", "redact -o copy",
                                  "report --format pprof -o p", "report --format jfr -o j"])
def test_export_can_be_refused_while_reading_is_allowed(jdiag, line):
    path = stored(jdiag, "attach.tar.age")
    jdiag.run("hold", path, "--reason", "it is a fixture")
    result = jdiag.run(*line.split(), path, "--policy", "regulated", status=4)
    assert "(allow.export)" in result.stderr and len(list(jdiag.folder.iterdir())) == 2
    jdiag.run("report", path, "--policy", "regulated")
    jdiag.run(*line.split(), path)
    assert log_of(jdiag)[-1]["action"] == "export"


@pytest.mark.jvmti
def test_defaults_are_reduced_to_what_the_policy_allows(jdiag, jvm):
    policy = policy_file(jdiag, {
        "class": "pci", "retention": {"longest": "1h"},
        "allow": {"signals": ["cpu", "live", "lock"]}, "recipients": {"always": [PUBLIC_KEY]},
        "limits": {"duration": "400ms", "cpu_interval": "25ms", "alloc_interval": "2m"}})
    capture = jdiag.capture(jvm.pid, "--policy", policy)
    manifest = manifest_of(capture.path, IDENTITY)
    assert manifest == manifest_of(capture.path, jdiag.identity)
    assert {"cpu", "live", "lock"} == set(manifest["profiles"]) - {"holder", "threads"}
    assert manifest["dumps"] == [] and manifest["capture"]["duration_ns"] == 400e6
    assert manifest["profiles"]["cpu"]["interval"] == 25e6
    assert manifest["profiles"]["live"]["interval"] == 2 << 20
    created, expires = (time.mktime(time.strptime(manifest["label"][key], "%Y-%m-%dT%H:%M:%SZ"))
                        for key in ("created", "expires"))
    assert (manifest["label"]["class"], expires - created) == ("pci", 3600)


def test_a_level_that_is_not_allowed_is_not_used(jdiag, jvms):
    jvm = jvms.target()
    policy = policy_file(jdiag, {"allow": {"levels": ["outside"]}})
    capture = jdiag.capture(jvm.pid, "-d", "300ms", "--policy", policy, status=None)
    assert capture.json["capture"]["level"] == "outside"
    checks = jdiag.run("doctor", jvm.pid, "--json").json["checks"]
    assert "one SIGQUIT will" in str(checks)  # so none was sent
    assert "allow.levels" in jdiag.run("doctor", jvm.pid, "--policy", policy).stdout


def test_a_site_policy_always_applies(jdiag, jvm):
    site = under_site(jdiag, {"extends": "regulated", "name": "bank", "class": "pci"})
    loose = policy_file(jdiag, {"extends": "development", "retention": {"default": "90d"},
                                "redaction": {"rules": {"host": "keep"}}})
    for more in ([], ["--policy", "development"], ["--policy", loose]):
        result = site.run("threaddump", NOBODY, "--no-redact", "--reason", "slow", *more,
                          status=4)
        assert "site policy /etc/jdiag/policy.json" in result.stderr
    site.run(*DUMP.split(), jvm.pid, "--reason", "slow", "-r", PUBLIC_KEY, "-o", "a",
             env={"JDIAG_POLICY": str(loose)})
    manifest = manifest_of(jdiag.folder / "a", IDENTITY)
    assert manifest["target"]["host"].startswith("anon_")
    assert (manifest["policy"]["name"], manifest["label"]["class"]) == ("bank+custom", "pci")
    shown = site.run("policy", loose, "--json").json
    assert shown["retention"] == {"default": "7d", "longest": "30d"}
    assert shown["site"]["redaction"]["rules"]["host"] == "pseudonym"


def test_a_site_policy_with_a_mistake_stops_everything(jdiag):
    site = under_site(jdiag, {"name": "bank", "alow": {}})
    result = site.run("threaddump", NOBODY, "--policy", "development", status=1)
    assert "/etc/jdiag/policy.json, line 3" in result.stderr and '"allow"?' in result.stderr


def test_a_policy_extends_another(jdiag):
    policy_file(jdiag, {"extends": "regulated", "redaction": {"remove": ["a"]}}, "team/base.json")
    child = policy_file(jdiag, {"extends": "base.json", "allow": {"export": True},
                                "redaction": {"remove": ["b"]}}, "team/child.json")
    shown = jdiag.run("policy", child, "--json").json
    assert shown["allow"]["export"] and shown["require"]["reason"]
    assert shown["redaction"]["remove"] == ["a", "b"]
    assert jdiag.run("policy", policy_file(jdiag, shown), "--json").json == shown


@pytest.mark.parametrize("content, words", [
    ({"name": "a", "extends": "regulatd"}, ["line 3", "did you mean regulated?"]),
    ({"extends": "policy.json"}, ["line 2", "in a circle"]),
    ({"recipients": {"always": [PUBLIC_KEY, PUBLIC_KEY[:-1]]}}, ["line 5", "mistyped"]),
])
def test_a_mistake_names_its_file_and_line(jdiag, content, words):
    policy = policy_file(jdiag, content)
    result = jdiag.run("policy", policy, status=1)
    assert all(word in result.stderr for word in [str(policy), *words])


def test_the_schema_agrees_with_jdiag(jdiag):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((ROOT / "policies" / "policy.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for name in ("default", "regulated", "external", "development"):
        validator.validate(json.loads((ROOT / "policies" / f"{name}.json").read_text()))
        validator.validate(jdiag.run("policy", name, "--json").json)

    def keys(node, path=""):
        return {key for name, child in node["properties"].items()
                for key in (keys(child, f"{path}{name}.") if "properties" in child
                            else [path + name])}

    listed = {line.split()[0] for line in jdiag.run("policy").stdout.splitlines()}
    assert keys(schema) == listed | {"$schema", "format", "extends", "description"}
    manual = (ROOT / "docs" / "policies.md").read_text()
    assert [key for key in listed if key.count(".") < 2 and f"`{key}`" not in manual] == []
    for key in sorted(key for key in listed if key.count(".") == 1):
        for value in (True, 7, "5s", "1.5k", ["cpu"], None, {}):
            if key.startswith("recipients") and value == ["cpu"]:
                continue  # only jdiag can tell a key
            accepted = jdiag.run("policy", policy_file(jdiag, nested(key, value)), status=None)
            assert (accepted.status == 0) == validator.is_valid(nested(key, value)), (key, value)


def test_a_copy_for_a_vendor_has_no_name_of_the_application(jdiag):
    path = stored(jdiag, "attach.tar.age")
    jdiag.run("hold", path, "--reason", "it is a fixture")
    vendor = jdiag.run("keygen", "-o", "vendor.key").stdout.strip()
    jdiag.run("redact", path, "--policy", "external", status=4)
    result = jdiag.run("redact", path, "--policy", "external", "-r", vendor, "--retain", "3650d",
                       "-o", "copy")
    original, copy = jdiag.run("inspect", path, "copy", "--json").json
    assert copy["expires"] == original["expires"] and copy["class"] == "external"
    assert "cannot be kept" in result.stderr
    assert "wrong key" in jdiag.run("report", "copy", status=1).stderr

    def everything(artifact, key):
        folder = jdiag.folder / f"{key.name}.members"
        folder.mkdir()
        tool("tar", "x", "-C", folder, input=tool("age", "-d", "-i", key, artifact).stdout)
        return folder, b"".join((gzip.decompress if file.suffix == ".gz" else bytes)(
            file.read_bytes()) for file in folder.rglob("*") if file.is_file())

    names = ["QuoteService", "RateCache", "QuoteServlet", "slow quotes", "INC-7", "pricing"]
    assert java_tools.secrets_in(everything(path, IDENTITY)[1], names) == set(names)
    folder, data = everything(jdiag.folder / "copy", jdiag.folder / "vendor.key")
    assert java_tools.secrets_in(data, names) == set()

    (folder / "r.jfr").write_bytes(gzip.decompress((folder / "recording.jfr.gz").read_bytes()))
    frames = {frame for stacks in java_tools.events(folder / "r.jfr").values()
              for stack in stacks for frame in java_tools.plain(stack)}
    assert "java.lang.Thread.sleep" in frames and "*$*.*" in frames
    assert any(frame.startswith("org.apache.") and "*" not in frame for frame in frames)

    jdiag.run("hold", "copy", "--reason", "as long as its original")
    before, after = (jdiag.run("report", *words, "--json").json
                     for words in ([path], ["copy", "-i", "vendor.key"]))
    assert before["profiles"] == after["profiles"]
    assert [after["findings"][0][key] for key in ("kind", "share")] == [
        before["findings"][0][key] for key in ("kind", "share")]


def test_an_artifact_is_redacted_again_by_the_current_policy(jdiag):
    path = stored(jdiag, "attach.tar.age")
    jdiag.run("hold", path, "--reason", "it is a fixture")
    assert "RateCache" in jdiag.run("report", path).stdout
    assert "RateCache" not in jdiag.run("report", path, "--policy", "external").stdout
    result = jdiag.run("extract", path, "-o", "out", "--policy", "external", status=4)
    assert "jdiag redact" in result.stderr
    strict = policy_file(jdiag, {"allow": {"unredacted": False}})
    jdiag.run("extract", path, "-o", "out", "--policy", strict)

    site = under_site(jdiag, {"extends": "external", "name": "default"})
    for name in ("attach.tar.age", "heap.hprof.gz.age"):
        jdiag.run("hold", stored(jdiag, name), "--reason", "it is a fixture")
        site.run("extract", name, "-o", "more", status=4)
    site.run("redact", path, "-r", PUBLIC_KEY, "-o", "copy")
    jdiag.run("hold", "copy", "--reason", "as long as its original")
    site.run("extract", "copy", "-o", "more")


@pytest.mark.parametrize("line", ["hold expired.tar.age --release", "prune . --delete"])
def test_releasing_and_deleting_need_a_reason_too(jdiag, line):
    stored(jdiag, "expired.tar.age")
    jdiag.run(*line.split(), "--policy", "regulated", status=4)
    jdiag.run(*line.split(), "--policy", "regulated", "--reason", "the case is closed")


def test_a_site_key_makes_pseudonyms_persistent(jdiag):
    dump = jdiag.folder / "dump.txt"
    dump.write_text('Full thread dump OpenJDK 64-Bit Server VM (17 mixed mode):\n\n'
                    '"velmorano-export-1" #1 prio=5 os_prio=0 tid=0x1 nid=0x2 runnable [0x1]\n')

    def pseudonym(*words, **more):
        return re.search(r"anon_\w+", jdiag.run("redact", dump, *words, **more).stdout)[0]

    assert pseudonym() != pseudonym()
    assert "no pseudonym key" in jdiag.run("pseudonym", "velmorano", status=1).stderr
    key = jdiag.home / "site.key"
    jdiag.run("keygen", "--pseudonyms", "-o", key)
    policy = policy_file(jdiag, {"redaction": {"pseudonym_key": "site.key"}})
    known = pseudonym("--policy", policy)
    assert known == pseudonym(env={"JDIAG_PSEUDONYM_KEY": key.read_text()})
    key.write_text(key.read_text().replace("\n", "\r\n"), encoding="utf-16")
    asked = jdiag.run("pseudonym", "--policy", policy, input=b"other\r\nvelmorano\r\n")
    assert asked.stdout.split()[1] == known != asked.stdout.split()[0]
    assert log_of(jdiag)[-1]["action"] == "lookup" and "velmorano" not in str(log_of(jdiag))
    under_site(jdiag, {"extends": "regulated"}).run("redact", dump, "--policy", policy, status=4)
