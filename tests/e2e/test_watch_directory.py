"""The folder of a watch: its size, its retention, and --exec, with a real S3 server."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import node
from support.artifacts import IDENTITY, PUBLIC_KEY, log_of, tool
from support.network import Network
from support.process import thread_file, wait_until, wait_until_sampled

TOOLS = Path(os.environ.get("JDIAG_TEST_S3", "/nonexistent"))


@pytest.fixture(scope="module")
def jvm(shared_jvms):
    return shared_jvms.target("idle:300")


def artifacts(folder):
    return sorted(folder.glob("jdiag-*.age"))


def test_old_profiles_go_but_nothing_else(jdiag, jvm):
    def make(name, *flags):
        jdiag.run("threaddump", jvm.pid, "-o", f"jdiag-{name}.tar.age", *flags)
        return jdiag.folder / f"jdiag-{name}.tar.age"

    kept = [make("0-watch-profile", "--retain", "1s"), make("1-watch-incident"),
            make("3-by-hand", "--retain", "1s")]
    jdiag.run("hold", kept[0], "--reason", "post-mortem")
    make("2-watch-profile", "--retain", "1s")
    time.sleep(2)
    jdiag.run("watch", jvm.pid, "-d", "1s", "--retain", "1s", "--exec", "true")
    assert artifacts(jdiag.folder) == kept and len(list(jdiag.folder.glob(".*.sent"))) == 2

    limit = sum(path.stat().st_size for path in kept[:2]) + 55_000
    # Names have whole seconds, so profiles that are only one apart can have the same time.
    said = jdiag.run("watch", jvm.pid, "--every", "2s", "-d", "8s", "--max-size", limit).stdout
    written = [jdiag.folder / line.split()[3] for line in said.splitlines()]
    left = [path for path in artifacts(jdiag.folder) if path not in kept]
    assert all(path.exists() for path in kept) and left == written[-len(left):] != written
    assert sum(path.stat().st_size for path in left) <= 55_000
    assert [line.get("what") for line in log_of(jdiag) if line["action"] == "delete"] == [
        None, *["max-size"] * (len(written) - len(left))]


def test_the_audit_log_takes_back_what_did_not_come_about(jdiag, jvm):
    jdiag.run("threaddump", jvm.pid, "-o", "jdiag-0-watch-profile.tar.age", "--retain", "1s")
    time.sleep(2)
    tool("strace", "-V")
    jdiag.launcher = ["strace", "-o", "/dev/null", "-einject=unlinkat,linkat:error=EIO"]
    said = jdiag.run("watch", jvm.pid, "--every", "1s", "-d", "1s", status=3).stderr
    assert "cannot delete" in said and "an artifact was not written" in said
    lines = [(line["action"], line.get("id")) for line in log_of(jdiag)[2:]]
    deeds = [i for i, (action, _) in enumerate(lines) if action in ("delete", "capture")]
    assert {lines[i][0] for i in deeds} == {"delete", "capture"}
    assert all(lines[i + 1] == ("failure", lines[i][1]) for i in deeds), lines


def test_what_was_not_sent_stays_and_the_next_watch_sends_it(jdiag, jvm):
    folder = jdiag.folder / "a $(touch oops); 'b'"
    words = ["watch", jvm.pid, "--dir", folder, "--max-size", "64k", "--exec"]
    watch = jdiag.start(*words, "exit 7", "--every", "1s", "-d", "7s")  # four fill the folder
    wait_until(lambda: artifacts(folder), "an artifact")
    assert "another watch" in jdiag.run(*words, "true", status=1).stderr
    said = jdiag.finish(watch, status=3)
    assert "exited with 7" in said.stderr and "folder is full" in said.stderr
    kept = {path.name: path.read_bytes() for path in artifacts(folder)}
    assert len(kept) == said.stdout.count("Wrote")

    (jdiag.folder / "sent").mkdir()
    for _ in range(2):
        jdiag.run(*words, 'cp "$JDIAG_ARTIFACT" sent && echo >>count', "-d", "1s")
    assert {path.name: path.read_bytes() for path in artifacts(jdiag.folder / "sent")} == kept
    assert len((jdiag.folder / "count").read_text()) == len(kept)
    assert not (jdiag.folder / "oops").exists()


@pytest.fixture
def network(tmp_path):
    if not (TOOLS / "weed").exists() or node.skip_reason():
        pytest.skip(node.skip_reason() or "set JDIAG_TEST_S3 to a folder with weed and rclone")
    made = Network(tmp_path, {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin",
                              "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"})
    yield made
    made.close()


def test_every_artifact_reaches_s3_though_it_is_down_for_a_while(jdiag, jvm, network):
    settings = {"TYPE": "s3", "PROVIDER": "SeaweedFS", "ENDPOINT": "http://127.0.0.1:8333",
                "ACCESS_KEY_ID": "id", "SECRET_ACCESS_KEY": "secret"}
    jdiag.launcher = network.enter
    jdiag.env = {"HOME": str(jdiag.home), "PATH": f"{TOOLS}:/usr/bin:/bin", "RCLONE_RETRIES": "1",
                 "RCLONE_LOW_LEVEL_RETRIES": "1", "RCLONE_CONFIG": "/dev/null",
                 **{f"RCLONE_CONFIG_STORE_{key}": value for key, value in settings.items()}}

    def rclone(*words):
        return subprocess.run([*network.enter, "rclone", *words], env=jdiag.env, cwd=jdiag.folder,
                              capture_output=True).returncode == 0

    def start_gateway():
        gateway = network.serve(TOOLS / "weed", "s3", "-ip.bind=127.0.0.1", "-filer=127.0.0.1:8888")
        wait_until(lambda: rclone("mkdir", "store:evidence"), "the S3 server", 120)
        return gateway

    def sent():
        return len(list((jdiag.folder / "kept").glob(".*.sent")))

    network.serve(TOOLS / "weed", "server", "-filer", "-ip=127.0.0.1", "-dir=.",
                  "-master.volumeSizeLimitMB=16")
    gateway = start_gateway()
    words = ("watch", jvm.pid, "--dir", "kept", "--exec",
             'rclone copy "$JDIAG_ARTIFACT" store:evidence')
    watch = jdiag.start(*words, "--every", "1s")
    wait_until(sent, "an upload")
    gateway.kill()
    time.sleep(4)
    assert len(artifacts(jdiag.folder / "kept")) >= sent() + 2
    start_gateway()
    watch.send_signal(signal.SIGTERM)
    ended = jdiag.finish(watch, status=None)
    assert "is tried again" in ended.stderr

    # A watch that ends has ten seconds for its backlog, and leaves the rest to the next.
    if ended.status:
        assert "not sent yet" in ended.stderr
        wait_until(lambda: not jdiag.run(*words, "-d", "1s", status=None).status, "the rest", 120)
    assert rclone("copy", "store:evidence", "back")
    back, kept = ({path.name: path.read_bytes() for path in artifacts(jdiag.folder / name)}
                  for name in ("back", "kept"))
    assert back == kept
    assert jdiag.run("report", "back", "--json").json["fleet"]["artifacts"] == len(kept)


def watch_on_small_disk(node, jvm, *flags):
    """Returns the watch and its pid."""
    watch = node.start_jdiag("watch", jvm.pid, "--dir", "/small", "--tail", "0", "-r", PUBLIC_KEY,
                             *flags)
    wait_until(lambda: jvm.proc("timers").read_text() or watch.poll() is not None, "sampling")
    assert watch.poll() is None, watch.stderr.read()
    return watch, node.run("pgrep", "--oldest", "--exact", "jdiag").strip()


def fill_small_disk(node, jvm, mark):
    """With copies of one artifact, up to the last block. Returns their names, oldest first."""
    node.jdiag("threaddump", jvm.pid, "-r", PUBLIC_KEY, "-o", "/work/model.age")
    node.run("sh", "-c", "mkdir /small && mount -t tmpfs -o size=2m small /small && cd /small &&"
             " cp /work/model.age jdiag-0-watch-incident.tar.age && n=100 &&"
             f" while cp /work/model.age /small/jdiag-$n-watch-{mark}.tar.age; do n=$((n+1)); done;"
             f" rm jdiag-$n-watch-{mark}.tar.age")
    return names_on_small_disk(node)


def names_on_small_disk(node):
    return [path.name for path in artifacts(node.path("/small"))]


def take_the_last_block(node):
    node.run("sh", "-c", "cat /dev/zero >> /small/other; true")


@pytest.mark.parametrize("flags", [[], ["--exec", "false"]], ids=["plain", "unsent"])
def test_on_a_full_disk_the_oldest_profiles_give_way_to_an_incident(jdiag, node, flags):
    jvm = node.target("idle:3")
    incident, *profiles = fill_small_disk(node, jvm, "profile")
    node.run("rm", f"/small/{profiles.pop()}")
    watch, pid = watch_on_small_disk(node, jvm, *flags)
    take_the_last_block(node)
    node.run("kill", "-USR1", pid)
    wait_until(lambda: names_on_small_disk(node)[-1] != profiles[-1], "the incident", 20)
    node.run("kill", pid)
    node.finish(watch, status=3 if flags else 0)

    *old, new = names_on_small_disk(node)
    assert old[0] == incident and 0 < len(old[1:]) < len(profiles)
    assert old[1:] == profiles[-len(old[1:]):]
    report = jdiag.run("report", node.path(f"/small/{new}"), "--json", "-i", IDENTITY).json
    assert report["watch"]["trigger"] == "signal"


def test_a_watch_starts_and_goes_on_profiling_on_a_disk_that_profiles_have_filled(node):
    jvm = node.target("idle:3")
    before = fill_small_disk(node, jvm, "profile")
    take_the_last_block(node)
    said = node.jdiag("watch", jvm.pid, "--dir", "/small", "--every", "1s", "-d", "2s",
                      "-r", PUBLIC_KEY, "--audit", "stderr")
    assert said.stdout.count("Wrote") == 2 and '"disk-full"' in said.stderr
    assert before[0] in names_on_small_disk(node)


def test_a_disk_full_of_incidents_keeps_them_and_gets_advice_that_fits(node):
    jvm = node.target("idle:3")
    before = fill_small_disk(node, jvm, "incident")
    node.run("rm", f"/small/{before.pop()}")
    watch, pid = watch_on_small_disk(node, jvm)
    take_the_last_block(node)
    node.run("kill", "-USR1", pid)
    assert any(b"No space left" in line for line in watch.stderr)
    advice = watch.stderr.readline().decode()
    node.run("kill", pid)
    node.finish(watch, status=3)
    assert "--dir" in advice and " -o" not in advice
    assert names_on_small_disk(node) == before


def test_a_helper_that_has_died_is_reaped(jdiag, jvm):
    watch = jdiag.start("watch", jvm.pid)
    wait_until_sampled(jvm.pid)
    helper = int(thread_file(watch.pid, watch.pid, "children").split()[0])
    os.kill(helper, signal.SIGKILL)
    watch.send_signal(signal.SIGUSR1)  # ends the capture that the helper belongs to
    wait_until(lambda: not Path(f"/proc/{helper}").exists(), "the zombie to go", 20)
    watch.terminate()
    jdiag.finish(watch, status=None)
