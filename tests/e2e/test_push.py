"""jdiag push and watch --push, against a fake Pyroscope server."""

import base64
import gzip
import hashlib
import io
import json
import shutil
import tarfile
from pathlib import Path

import pytest

from support import WORKLOADS, profiles, pyroscope
from support.artifacts import log_of
from support.jvms import QUICK_START
from support.process import wait_until
from support.watch import stop

CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
TYPES = {"cpu": CPU, "wall": "wall:wall:nanoseconds:wall:nanoseconds",
         "alloc": "memory:alloc_in_new_tlab_bytes:bytes:space:bytes"}
DELAYS = [f"{name}:delay:nanoseconds:{name}:count" for name in ("mutex", "block")]


@pytest.fixture
def server(jdiag):
    if not (shutil.which("protoc") and shutil.which("curl") and pyroscope.PROTO.exists()):
        pytest.skip("install curl, protobuf-compiler and golang-github-google-pprof-dev")
    jdiag.env["no_proxy"] = "*"
    made = pyroscope.Pyroscope()
    yield made
    made.close()


@pytest.fixture(scope="module")
def service(shared_jvms):
    return shared_jvms.quote_service("lock-convoy", options=QUICK_START)


@pytest.fixture(scope="module")
def raw(shared_jdiag, service):
    return shared_jdiag.capture(service.pid, "-d", "2s", "--plaintext", "--no-redact", "--policy",
                                "development", "--label", "team-name=pay", "--label", "__name__=x")


def altered(raw, path, change):
    """Copies the unencrypted artifact to `path`, edited by change(manifest, members)."""
    with tarfile.open(raw.path) as tar:
        members = {member.name: tar.extractfile(member).read() for member in tar}
    manifest = json.loads(members.pop("manifest.json"))
    change(manifest, members)
    for name, content in members.items():
        manifest["members"][name] = {"size": len(content),
                                     "sha256": hashlib.sha256(content).hexdigest()}
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as tar:
        for name, content in {"manifest.json": json.dumps(manifest).encode(), **members}.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.jvmti
def test_every_total_arrives_under_its_type_and_no_secret_does(jdiag, server, raw):
    jdiag.run("push", raw.path, "--url", server.url + "/")
    taken = raw.json["profiles"]
    assert {name: server.total(kind) for name, kind in TYPES.items()} == {
        name: taken[name]["total"] for name in TYPES}
    assert sum(map(server.total, DELAYS)) == taken["lock"]["total"] > 0
    for profile in server.profiles:
        assert profile.labels == {
            "__name__": profile.labels["__name__"], "__delta__": "false",
            "service_name": "QuoteService", "team_name": "pay", "x__name__": "x"}
        assert [canary for canary in (WORKLOADS / "incidents/canaries.txt").read_bytes().split()
                if canary in profile.raw] == []
    assert [(line["action"], line["what"]) for line in log_of(jdiag)] == [("export", "pyroscope")]


def test_a_large_and_deep_profile_is_split_and_loses_no_weight(jdiag, server, raw):
    lines = [f"A.main;B.m{i % 200};C{'x' * 100}.m{i} {i + 1}" for i in range(40_000)]
    lines += [f"A.main;D.m{i % 150};E.m{i // 150} 1" for i in range(20_000)]
    lines.append(";".join(f"Deep.m{i}" for i in range(1500)) + " 7")
    pprof = jdiag.run("report", "-", "--format", "pprof", input="\n".join(lines).encode()).data
    pprof = gzip.compress(gzip.decompress(pprof).replace(
        b"\x03cpu\x32\x05count", b"\x03cpu\x32\x0bnanoseconds"))
    path = altered(raw, jdiag.folder / "large.tar",
                   lambda _, members: members.update({"cpu.pb.gz": pprof}))
    jdiag.run("push", path, "--url", server.url)
    parts = [profile for profile in server.profiles if profile.types == [CPU]]
    assert server.total(CPU) == sum(int(line.split()[-1]) for line in lines)
    assert len({part.time_ns for part in parts}) == len({part.id for part in parts}) == len(parts)
    assert [stack for part in parts for stack, _ in part.samples if len(stack) > 3] == [
        ["[truncated]", *(f"Deep.m{i}" for i in reversed(range(999)))]]


def push_samples(jdiag, server, raw, samples):
    """Returns the CPU profile that the server gets."""
    pprof = gzip.compress(profiles.write(jdiag.folder / "cpu", "cpu", 1, samples).read_bytes())
    path = altered(raw, jdiag.folder / "bare.tar",
                   lambda _, members: members.update({"cpu.pb.gz": pprof}))
    jdiag.run("push", path, "--url", server.url)
    [sent] = [profile for profile in server.profiles if profile.types == [CPU]]
    return sent


def test_a_sample_without_a_stack_keeps_its_weight(jdiag, server, raw):
    samples = [profiles.Sample((), 0, 7), profiles.Sample(("A.main",), 0, 5)]
    assert push_samples(jdiag, server, raw, samples).samples == [
        (["[unknown]"], [7]), (["A.main"], [5])]


def test_a_generated_class_has_the_same_name_in_every_jvm(jdiag, server, raw):
    names = {"A$$Lambda/0x00007fbb63000a00.run": "A$$Lambda.run",
             "A$$Lambda$14/0x0000000800c03000.get": "A$$Lambda.get",
             "A$$Lambda$3/1831932724.apply": "A$$Lambda.apply",
             "jdk.proxy2.$Proxy41.save": "jdk.proxy.$Proxy.save",
             "A$1.lambda$run$3": "A$1.lambda$run$3"}
    sent = push_samples(jdiag, server, raw, [profiles.Sample((name,), 0, 1) for name in names])
    assert sorted(stack[0] for stack, _ in sent.samples) == sorted(names.values())
    assert b"7fbb63000a00" not in sent.raw


def test_curl_before_7_63_works(jdiag, server, raw, tmp_path):
    """It does not know %{stderr}: it warns, and keeps writing to standard output."""
    (tmp_path / "curl").write_text(f"""#!/bin/bash
        [[ $* != *%{{stderr}}* ]] || echo "curl: unknown --write-out variable: 'stderr'" >&2
        exec {shutil.which("curl")} "${{@//%\\{{stderr\\}}/}}"
        """)
    (tmp_path / "curl").chmod(0o755)
    server.next_statuses = [503]
    jdiag.run("push", raw.path, "--url", server.url, env={"PATH": str(tmp_path)})
    assert server.total(CPU) == raw.json["profiles"]["cpu"]["total"]


def test_it_retries_and_keeps_credentials_off_the_command_line(jdiag, server, raw):
    seen, password = [], 'pa"ss\\ $word'

    def record_command_lines():
        for child in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
            seen.append(Path(f"/proc/{child}/cmdline").read_text())

    server.next_statuses, server.on_request = [429, 503], record_command_lines
    process = jdiag.start("push", raw.path, "--url", server.url, "--tenant", "shop",
                          env={"JDIAG_PUSH_USER": "ann", "JDIAG_PUSH_PASSWORD": password})
    jdiag.finish(process)
    assert len(seen) == len(server.headers) == len(server.profiles) + 2
    assert all(line.startswith("curl") and "$word" not in line for line in seen)
    assert {(one["Authorization"], one["X-Scope-OrgID"]) for one in server.headers} == {
        ("Basic " + base64.b64encode(f"ann:{password}".encode()).decode(), "shop")}


def test_an_old_profile_is_explained_and_can_be_restamped(jdiag, server, raw):
    path = altered(raw, jdiag.folder / "old.tar",
                   lambda manifest, _: manifest["capture"].update(started="2026-01-01T00:00:00Z"))
    errors = jdiag.run("push", path, raw.path, "--url", server.url, status=3).stderr
    assert "ingestion window" in errors and "--restamp" in errors and "\x1b" not in errors
    jdiag.run("push", path, "--url", server.url, "--restamp", env={"JDIAG_PUSH_TOKEN": "t0"})
    assert server.total(CPU) == 2 * raw.json["profiles"]["cpu"]["total"]
    assert server.headers[-1]["Authorization"] == "Bearer t0"


@pytest.mark.parametrize("words, env, status, cause", [
    ("", {}, 2, "there is no default"),
    ("--url URL", {"JDIAG_PUSH_USER": "ann"}, 2, "JDIAG_PUSH_PASSWORD is not"),
    ("--url URL", {"PATH": "/nonexistent"}, 1, "cannot run curl"),
    ("--url URL --policy regulated --reason a", {}, 4, "allow.export"),
    ("--url URL/ingest", {}, 1, "answered 404"),
])
def test_a_refusal_is_explained(jdiag, server, raw, words, env, status, cause):
    words = words.replace("URL", server.url).split()
    assert cause in jdiag.run("push", raw.path, *words, env=env, status=status).stderr
    assert server.profiles == []


@pytest.mark.parametrize("words, status, cause", [
    ("", 2, "--push needs --every"),
    ("--every 1m -d 1s --policy regulated", 4, "allow.export"),
])
def test_a_watch_that_cannot_push_does_not_start(jdiag, server, service, words, status, cause):
    assert cause in jdiag.run("watch", service.pid, "--push", server.url, *words.split(),
                              status=status).stderr


def test_a_watch_pushes_what_it_writes(jdiag, server, service):
    jdiag.run("watch", service.pid, "--every", "1m", "-d", "2s", "--push", server.url,
              "--service", "quotes")
    assert {profile.labels["service_name"] for profile in server.profiles} == {"quotes"}
    wall = jdiag.run("report", ".", "--json").json["profiles"]["wall"]
    assert server.total(TYPES["wall"]) == wall["total"] > 0


def test_a_watch_records_a_failed_push_and_pushes_the_next_profile(jdiag, server, service):
    server.next_statuses = [400]
    watch = jdiag.start("watch", service.pid, "--every", "1s", "--push", server.url)
    wait_until(lambda: server.profiles, "the second push")
    stop(jdiag, watch, status=3)
    exports, failures = ([line["id"] for line in log_of(jdiag) if line["action"] == action]
                         for action in ("export", "failure"))
    assert len(exports) >= 2 and failures == exports[:1]
