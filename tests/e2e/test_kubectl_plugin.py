"""kubectl jdiag's options, keys and file names, against a fake kubectl that needs no cluster."""

import shlex
import subprocess

import pytest

from support import ROOT
from support.artifacts import PUBLIC_KEY, stored, tool

# A pod with one container, and a debug container whose finished results are in $RESULTS.
KUBECTL = r"""#!/bin/sh
cd "$RESULTS" || exit
describe() { echo "$1 $2 $(wc -c <"$2") $(sha256sum <"$2" | cut -c 1-64)"; }
case $* in
*ephemeralContainerStatuses*) printf '+now||' ;;
*'get pod '*) printf '%s\n' 'pod|shop|Running|node|7|8' 'hints|app|jre' 'spec|app|' 'status|app|' ;;
*'jdiag-pod status'*)
    echo code 0
    describe verdict verdict
    describe messages messages
    describe evidence out/*
    echo end
    ;;
*'jdiag-pod read'*) shift $(($# - 2)) && cat "$1" ;;
esac
echo "$*" >>calls
"""


@pytest.fixture
def plugin(jdiag, tmp_path):
    (tmp_path / "kubectl").write_text(KUBECTL)
    (tmp_path / "kubectl").chmod(0o755)
    env = {**jdiag.env, "PATH": f"{tmp_path}:{jdiag.env['PATH']}", "RESULTS": str(tmp_path)}

    def run(*words, status=0):
        done = subprocess.run([ROOT / "deploy" / "kubectl-jdiag", "orders", "-r", PUBLIC_KEY,
                               *words], cwd=jdiag.folder, env=env, capture_output=True, text=True,
                              timeout=60)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def test_a_duration_stays_joined_to_its_profile_option(plugin):
    words = shlex.split(plugin("--cpu=30", "--dry-run").splitlines()[0])
    assert words[words.index("attach") + 1] == "--cpu=30"


def test_memory_writes_an_artifact_for_the_download(plugin, jdiag):
    words = shlex.split(plugin("memory", "--walk", "once", "--dry-run").splitlines()[0])
    sent = words[words.index("memory"):]
    assert sent[:5] == ["memory", "--walk", "once", "-o", "."] and PUBLIC_KEY in sent
    jdiag.run(*sent[:sent.index(PUBLIC_KEY) + 1], "--help")


@pytest.mark.parametrize("words", ["-n shop", "-nshop", "-n=shop", "--namespace=shop"])
def test_options_have_the_same_forms_as_in_kubectl(plugin, tmp_path, words):
    plugin(*words.split(), "--context", "test", "--dry-run")
    assert (tmp_path / "calls").read_text().startswith("--context test --namespace shop auth ")


@pytest.mark.parametrize("output", ["a.tar.age", "{}/a.tar.age", "{}"])
def test_the_output_names_the_downloaded_file(plugin, jdiag, tmp_path, output):
    (tmp_path / "out").mkdir()
    source = stored(jdiag, "plain.tar")
    message = jdiag.run("redact", source, "-o", ".", cwd=tmp_path / "out").stderr
    (tmp_path / "verdict").write_text(message)
    (tmp_path / "messages").touch()
    named = plugin("--resume", "jdiag-1", "-o", output.format(jdiag.folder)).split()[1]
    [original] = (tmp_path / "out").iterdir()
    assert (jdiag.folder / named).read_bytes() == original.read_bytes()


def test_reason_incident_and_labels_are_not_in_the_pods_spec(plugin):
    spec, sent = plugin("--reason", "Ann's order", "--incident=INC-42", "--label", "team=pay",
                        "--dry-run").split("not in the pod's spec:")
    assert shlex.split(sent.splitlines()[0]) == [
        "--reason=Ann's order", "--incident=INC-42", "--label=team=pay"]
    assert not [word for word in ("Ann", "INC-42", "team=") if word in spec]


@pytest.mark.parametrize("key, cause", [
    ("age1yubikey1q" + "w" * 58, "age plugin key"), ("age1pq1" + "q" * 1950, "post-quantum"),
    (PUBLIC_KEY[:-1], "incomplete"), (PUBLIC_KEY[:9] + PUBLIC_KEY[9:][::-1], "mistyped"),
    ("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIabc", "incomplete")], ids=range(5))
def test_a_key_that_jdiag_would_refuse_adds_no_container(plugin, tmp_path, key, cause):
    assert cause in plugin("-r", key, status=2)
    assert not (tmp_path / "calls").exists()


def test_every_valid_key_is_accepted(plugin, jdiag, tmp_path):
    tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "ann@stage1x", "-f", tmp_path / "id")
    keys = [jdiag.run("keygen", "-o", number).stdout.strip() for number in range(20)]
    ssh = (tmp_path / "id.pub").read_text()
    words = shlex.split(plugin("-r", ",".join(keys), "-r", ssh, "--dry-run").splitlines()[0])
    assert [key for flag, key in zip(words, words[1:]) if flag == "-r"] == [
        PUBLIC_KEY, *keys, " ".join(ssh.split()[:2])]
