"""What earlier releases wrote opens, whole. The fixtures are never made again; add new ones."""

import json
import tarfile

import pytest

from support.artifacts import FORMAT_1, FORMAT_2, stored

ARTIFACTS = [pytest.param(fixtures, name, expected, id=f"{fixtures.name}/{name}")
             for fixtures in (FORMAT_1, FORMAT_2)
             for name, expected in json.loads((fixtures / "expected.json").read_text()).items()]


@pytest.mark.parametrize("fixtures, name, expected", ARTIFACTS)
def test_a_stored_artifact_opens(jdiag, fixtures, name, expected):
    path = stored(jdiag, name, fixtures=fixtures)
    [label] = jdiag.run("inspect", path, "--json").json
    for key in ("id", "created", "expires", "class", "sha256"):
        assert label[key] == expected[key]

    jdiag.run("hold", path, "--reason", "it is a fixture")
    jdiag.run("extract", path, "-o", "out")
    out = jdiag.folder / "out"
    assert {str(member.relative_to(out)): member.stat().st_size
            for member in out.rglob("*") if member.is_file()} == expected["members"]
    if "profiles" not in expected:
        return
    report = jdiag.run("report", path, "--json").json
    assert {name: [one["samples"], one["total"]]
            for name, one in report["profiles"].items()} == expected["profiles"]
    assert [dump["threads"] for dump in report["dumps"]] == expected["dumps"]
    if "watch" in expected:
        assert expected["watch"].items() <= report["watch"].items()
    if expected["dumps"]:
        assert jdiag.run("report", path, "--format", "threads").data == b"".join(
            dump.read_bytes() for dump in sorted(out.glob("threads/*")))


def test_a_policy_of_format_1_means_what_it_did(jdiag):
    policy = jdiag.run("policy", FORMAT_1 / "policy.json", "--json").json
    assert (policy["name"], policy["class"]) == ("payments", "pci")
    assert policy["retention"] == {"default": "3d", "longest": None}
    assert policy["budgets"] == {"cpu_percent": 2.5, "pause": "500ms"}
    assert [name for name, value in policy["allow"].items() if not value] == [
        "plaintext", "unredacted", "heap_dump"]
    assert sorted(policy["redaction"]["keep_words"]) == ["clearing", "sepa"]
    assert policy["redaction"]["rules"]["host"] == "keep"
    assert policy["redaction"]["vocabulary"]["folders"] == ["opt"]


def test_an_audit_log_of_format_1_verifies_and_goes_on(jdiag):
    log = stored(jdiag, "audit.jsonl")
    before = jdiag.run("audit", log, "--json").json
    assert {"open", "export", "refusal", "hold"} <= {line["action"] for line in before}
    jdiag.run("hold", stored(jdiag, "plain.tar"), "--reason", "later", "--audit", log)
    assert jdiag.run("audit", log, "--verify", "--json").json["lines"] == len(before) + 1


def test_a_hold_of_format_1_holds(jdiag):
    stored(jdiag, "hold.json", "expired.tar.age.hold")
    jdiag.run("report", stored(jdiag, "expired.tar.age"))


def test_a_copy_of_format_1_has_format_2_and_the_same_content(jdiag):
    path = stored(jdiag, "attach.tar.age")
    jdiag.run("redact", path, "--plaintext", "-o", "copy.tar")
    with tarfile.open(jdiag.folder / "copy.tar") as tar:
        assert json.load(tar.extractfile("manifest.json"))["format"] == 2
    for options in (["--format", "threads"], ["--format", "folded", "--profile", "wall"]):
        assert jdiag.run("report", "copy.tar", *options).data == jdiag.run(
            "report", path, *options).data
