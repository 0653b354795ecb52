"""The output directory of a watch: its size limit, retention, and --exec with a real S3 server."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import node
from support.artifacts import IDENTITY, PUBLIC_KEY, log_file, log_of, tool
from support.network import Network
from support.process import thread_file, wait_until, wait_until_sampled
from support.watch import artifacts, read_until, signal_in_node, stop, stop_in_node

TOOLS = Path(os.environ.get("JDIAG_TEST_S3", "/nonexistent"))


@pytest.fixture(scope="module")
def jvm(shared_jvms):
    return shared_jvms.target("idle:300")


def contents(directory):
    return {path.name: path.read_bytes() for path in artifacts(directory)}


def sent_count(directory):
    return len(list(directory.glob(".*.sent")))


def test_expired_and_old_profiles_are_deleted_but_nothing_else(jdiag, jvm):
    def make(name, *flags):
        jdiag.run("threaddump", jvm.pid, "-o", f"jdiag-{name}.tar.age", *flags)
        return jdiag.folder / f"jdiag-{name}.tar.age"

    kept = [make("0-watch-profile", "--retain", "1s"), make("1-watch-incident"),
            make("3-by-hand", "--retain", "1s")]
    jdiag.run("hold", kept[0], "--reason", "post-mortem")
    make("2-watch-profile", "--retain", "1s")
    time.sleep(2)
    jdiag.run("watch", jvm.pid, "-d", "1s", "--retain", "1s", "--exec", "true")
    assert artifacts(jdiag.folder) == kept and sent_count(jdiag.folder) == 2

    limit = sum(path.stat().st_size for path in kept[:2]) + 55_000
    # Names have whole seconds, so profiles that are only one second apart can have the same time.
    watch = jdiag.start("watch", jvm.pid, "--every", "2s", "--max-size", limit)
    wait_until(lambda: "max-size" in log_file(jdiag).read_text(), "an eviction")
    written = [jdiag.folder / line.split()[3] for line in stop(jdiag, watch).stdout.splitlines()]
    left = [path for path in artifacts(jdiag.folder) if path not in kept]
    assert all(path.exists() for path in kept) and left == written[-len(left):] != written
    assert sum(path.stat().st_size for path in left) <= 55_000
    assert [line.get("what") for line in log_of(jdiag) if line["action"] == "delete"] == [
        None, *["max-size"] * (len(written) - len(left))]


def test_a_failed_deletion_or_write_is_followed_by_a_failure_in_the_audit_log(jdiag, jvm):
    jdiag.run("threaddump", jvm.pid, "-o", "jdiag-0-watch-profile.tar.age", "--retain", "1s")
    time.sleep(2)
    tool("strace", "-V")
    jdiag.launcher = ["strace", "-o", "/dev/null", "-einject=unlinkat,linkat:error=EIO"]
    errors = jdiag.run("watch", jvm.pid, "--every", "1s", "-d", "1s", status=3).stderr
    assert "cannot delete" in errors and "an artifact was not written" in errors
    lines = [(line["action"], line.get("id")) for line in log_of(jdiag)[2:]]
    attempts = [i for i, (action, _) in enumerate(lines) if action in ("delete", "capture")]
    assert {lines[i][0] for i in attempts} == {"delete", "capture"}
    assert all(lines[i + 1] == ("failure", lines[i][1]) for i in attempts), lines


def test_unsent_artifacts_are_kept_and_the_next_watch_sends_them_once(jdiag, jvm):
    directory = jdiag.folder / "a $(touch oops); 'b'"
    words = ["watch", jvm.pid, "--dir", directory, "--max-size", "64k", "--exec"]
    watch = jdiag.start(*words, "exit 7", "--every", "1s")
    read_until(watch.stderr, "exited with status 7.*--max-size is reached")
    assert "another watch" in jdiag.run(*words, "true", status=1).stderr
    written = stop(jdiag, watch, status=3).stdout.count("Wrote")
    kept = contents(directory)
    assert len(kept) == written

    (jdiag.folder / "sent").mkdir()
    for _ in range(2):
        jdiag.run(*words, 'cp "$JDIAG_ARTIFACT" sent && echo >>count', "-d", "1s")
    assert contents(jdiag.folder / "sent") == kept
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


def test_every_artifact_reaches_s3_despite_outages(jdiag, jvm, network):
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

    network.serve(TOOLS / "weed", "server", "-filer", "-ip=127.0.0.1", "-dir=.",
                  "-master.volumeSizeLimitMB=16")
    kept = jdiag.folder / "kept"
    words = ("watch", jvm.pid, "--dir", kept, "--exec",
             'rclone copy "$JDIAG_ARTIFACT" store:evidence')

    # The same watch recovers from the first outage, and the next watch from the second.
    watch = jdiag.start(*words, "--every", "2s")
    read_until(watch.stderr, "will be retried")
    gateway = start_gateway()
    wait_until(lambda: sent_count(kept), "an upload", 120)
    gateway.kill()
    gateway.wait()
    wait_until(lambda: len(artifacts(kept)) >= sent_count(kept) + 2, "a backlog")
    assert "not sent yet" in stop(jdiag, watch, status=3).stderr

    start_gateway()
    watch = jdiag.start(*words)
    wait_until(lambda: sent_count(kept) == len(artifacts(kept)), "the remaining uploads", 120)
    stop(jdiag, watch)
    assert rclone("copy", "store:evidence", "back")
    assert contents(jdiag.folder / "back") == contents(kept)
    assert jdiag.run("report", "back", "--json").json["fleet"]["artifacts"] == len(contents(kept))


def watch_on_small_disk(node, jvm, *flags):
    watch = node.start_jdiag("watch", jvm.pid, "--dir", "/small", "--tail", "0", "-r", PUBLIC_KEY,
                             *flags)
    read_until(watch.stderr, "Watching JVM")
    return watch


def fill_small_disk(node, jvm, kind):
    """Fills /small with copies of one artifact. Returns their names, oldest first."""
    node.jdiag("threaddump", jvm.pid, "-r", PUBLIC_KEY, "-o", "/work/model.age")
    node.run("sh", "-c", "mkdir /small && mount -t tmpfs -o size=2m small /small && cd /small &&"
             " cp /work/model.age jdiag-0-watch-incident.tar.age && n=100 &&"
             f" while cp /work/model.age /small/jdiag-$n-watch-{kind}.tar.age; do n=$((n+1)); done;"
             f" rm jdiag-$n-watch-{kind}.tar.age")
    return names_on_small_disk(node)


def names_on_small_disk(node):
    return [path.name for path in artifacts(node.path("/small"))]


def use_remaining_space(node):
    node.run("sh", "-c", "cat /dev/zero >> /small/other; true")


@pytest.mark.parametrize("flags, status", [([], 0), (["--exec", "false"], 3)],
                         ids=["plain", "unsent"])
def test_on_a_full_disk_an_incident_evicts_the_oldest_profiles(jdiag, node, flags, status):
    jvm = node.target("idle:3")
    incident, *profiles = fill_small_disk(node, jvm, "profile")
    node.run("rm", f"/small/{profiles.pop()}")
    watch = watch_on_small_disk(node, jvm, *flags)
    use_remaining_space(node)
    signal_in_node(node, "USR1")
    read_until(watch.stdout, "signal: Wrote")
    stop_in_node(node, watch, status)

    *old, new = names_on_small_disk(node)
    assert old[0] == incident and 0 < len(old[1:]) < len(profiles)
    assert old[1:] == profiles[-len(old[1:]):]
    report = jdiag.run("report", node.path(f"/small/{new}"), "--json", "-i", IDENTITY).json
    assert report["watch"]["trigger"] == "signal"


def test_a_watch_starts_and_keeps_profiling_on_a_disk_that_is_full_of_profiles(node):
    jvm = node.target("idle:3")
    before = fill_small_disk(node, jvm, "profile")
    use_remaining_space(node)
    watch = node.start_jdiag("watch", jvm.pid, "--dir", "/small", "--every", "1s",
                             "-r", PUBLIC_KEY, "--audit", "stderr")
    read_until(watch.stdout, "Wrote.*Wrote")
    assert '"disk-full"' in stop_in_node(node, watch).stderr
    assert before[0] in names_on_small_disk(node)


def test_on_a_disk_that_is_full_of_incidents_none_is_evicted(node):
    jvm = node.target("idle:3")
    before = fill_small_disk(node, jvm, "incident")
    node.run("rm", f"/small/{before.pop()}")
    watch = watch_on_small_disk(node, jvm)
    use_remaining_space(node)
    signal_in_node(node, "USR1")
    assert " -o" not in read_until(watch.stderr, "No space left.*put --dir on a larger disk")
    stop_in_node(node, watch, status=3)
    assert names_on_small_disk(node) == before


def test_a_helper_process_that_has_died_is_reaped(jdiag, jvm):
    watch = jdiag.start("watch", jvm.pid)
    wait_until_sampled(jvm.pid)
    helper = int(thread_file(watch.pid, watch.pid, "children").split()[0])
    os.kill(helper, signal.SIGKILL)
    watch.send_signal(signal.SIGUSR1)  # ends the capture that the helper belongs to
    wait_until(lambda: not Path(f"/proc/{helper}").exists(), "the zombie to go", 20)
    stop(jdiag, watch)
