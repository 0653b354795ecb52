"""SSH keys, armor and keys in a pod, judged by ssh-keygen and stock age."""

import subprocess

import pytest

from support.artifacts import IDENTITY, PUBLIC_KEY, log_file, log_of, stored, tool

IN_A_POD = {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}


@pytest.fixture
def source(jdiag):
    """An artifact to reseal, which is the quickest way to a new one."""
    path = stored(jdiag, "plain.tar")
    jdiag.run("hold", path, "--reason", "it is a fixture")
    return path


def ssh_key(folder, kind="ed25519", passphrase=""):
    path = folder / f"id_{kind}{len(passphrase)}"
    tool("ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-C", "on call, team 2", "-f", path)
    return path, path.with_suffix(".pub")


def test_an_ssh_key_encrypts_and_decrypts_as_with_age(jdiag, source):
    private, public = ssh_key(jdiag.home)
    line = public.read_text()
    team = jdiag.home / "team.keys"
    team.write_text(f"# the team\r\n{line.strip()}\r\n{PUBLIC_KEY}\r\n", encoding="utf-8-sig")
    jdiag.run("redact", source, "-r", line, "-o", "1")
    jdiag.run("redact", source, "-R", team, "-o", "2")
    jdiag.run("redact", source, "-o", "3", env={"JDIAG_RECIPIENT": f"{line.strip()},{PUBLIC_KEY}"})
    jdiag.run("redact", source, "-i", private, "-o", "4")
    tool("age", "-R", public, "-o", jdiag.folder / "5", source)
    for name in "12345":
        assert tool("age", "-d", "-i", private, jdiag.folder / name).stdout.startswith(b"manifest")
        jdiag.run("report", name, "-i", private)
    for name in "23":
        jdiag.run("report", name, "-i", IDENTITY)
    assert "-i ~/.ssh/id_ed25519" in jdiag.run("report", "1", status=1).stderr
    assert " ".join(line.split()[:2]) in log_file(jdiag).read_text()


@pytest.mark.parametrize("kind, passphrase, words", [
    ("rsa", "", "ssh-rsa"), ("ecdsa", "", "ecdsa-sha2"), ("ed25519", "hunter22", "passphrase")])
def test_a_key_that_jdiag_cannot_use_is_named(jdiag, source, kind, passphrase, words):
    private, _ = ssh_key(jdiag.home, kind, passphrase)
    jdiag.run("redact", source, "-o", "a")
    result = jdiag.run("report", "a", "-i", private, status=1)
    assert words in result.stderr and "| jdiag report -" in result.stderr


@pytest.mark.parametrize("kind, words", [("rsa", "ssh-rsa"), ("ecdsa", "ecdsa-sha2")])
def test_a_public_key_that_jdiag_cannot_use_is_named(jdiag, source, kind, words):
    _, public = ssh_key(jdiag.home, kind, "")
    assert words in jdiag.run("redact", source, "-R", public, status=1).stderr


def test_the_suggested_next_step_works(jdiag, source):
    private, public = ssh_key(jdiag.home, "rsa")
    jdiag.run("redact", source, "--plaintext", "-o", "fresh.tar")
    sealed = tool("age", "-R", public, jdiag.folder / "fresh.tar").stdout
    result = jdiag.run("report", "-", input=sealed, status=1)
    assert "ssh-rsa" in result.stderr and "| jdiag report -" in result.stderr
    jdiag.run("report", "-", input=tool("age", "-d", "-i", private, input=sealed).stdout)


def test_a_key_from_a_pipe_serves_the_whole_command(jdiag, source):
    jdiag.run("redact", source, "-o", "a")
    jdiag.identity.unlink()

    def with_piped_key(*words):
        return jdiag.run(*words, "-i", "-", input=IDENTITY.read_bytes())

    with_piped_key("redact", "a", "-o", "b")
    assert tool("age", "-d", "-i", IDENTITY, jdiag.folder / "b").stdout.startswith(b"manifest")
    with_piped_key("diff", "a", "b")
    assert with_piped_key("report", "a", "b", "--json").json["fleet"]["artifacts"] == 2


def test_armor_is_what_age_reads_and_survives_a_terminal(jdiag, source):
    text = jdiag.run("redact", source, "--armor", "-o", "-").stdout
    assert text.startswith("-----BEGIN AGE ENCRYPTED FILE-----\n")
    assert tool("age", "-d", "-i", IDENTITY, input=text.encode()).stdout.startswith(b"manifest")
    pasted = text.replace("\n", "\r\n").encode()
    assert jdiag.run("report", "-", input=pasted).stdout == jdiag.run("report", source).stdout
    assert jdiag.run("inspect", "-", "--json", input=pasted).json[0]["encrypted"]


@pytest.mark.parametrize("line", ["report f --reason", "attach", "attach --label", "hold f --x"])
def test_a_secret_key_is_no_argument(jdiag, line):
    secret = IDENTITY.read_text().split()[-1]
    result = jdiag.run(*line.split(), f"a={secret}", status=2)
    assert "secret key" in result.stderr and secret[20:] not in result.stderr
    assert not log_file(jdiag).exists()


def test_jdiag_leaves_no_core_dump(jdiag):
    process = jdiag.start("report", "-", stdin=subprocess.PIPE)
    process.stdin.write(b"x" * (1 << 17))  # more than a pipe holds, so it has begun to read
    process.stdin.flush()
    with open(f"/proc/{process.pid}/limits") as limits:
        assert ["0", "0"] in [line.split()[4:6] for line in limits if "core" in line]


@pytest.fixture(scope="module")
def jvm(shared_jvms):
    return shared_jvms.target("idle")


@pytest.mark.parametrize("line", ["attach", "threaddump -o .", "heapdump --reason leak --yes",
                                  "heapdump --histogram -o .", "watch"])
def test_in_a_pod_a_script_without_a_recipient_is_refused_beforehand(jdiag, jvm, line):
    result = jdiag.run(*line.split(), jvm.pid, env=IN_A_POD, status=2, timeout=20)
    assert "--recipient" in result.stderr and "lost" in result.stderr
    assert not jdiag.identity.exists() and not log_file(jdiag).exists()
    assert not list(jdiag.folder.iterdir())


def test_in_a_pod_only_a_key_that_someone_named_is_a_recipient(jdiag, jvm):
    dump = ("threaddump", jvm.pid, "-o", ".")
    assert "will be lost" in jdiag.run("keygen", env=IN_A_POD).stderr
    jdiag.run(*dump, env=IN_A_POD, status=2)
    policy = jdiag.home / "policy.json"
    policy.write_text(f'{{"recipients": {{"always": ["{PUBLIC_KEY}"]}}}}')
    for words in (["-r", PUBLIC_KEY], ["-i", IDENTITY], ["--policy", policy]):
        jdiag.run(*dump, *words, env=IN_A_POD)
        [path] = jdiag.folder.iterdir()
        assert path.read_bytes().count(b"-> X25519") == 1
        tool("age", "-d", "-i", IDENTITY, path)
        path.unlink()


def test_in_a_pod_a_person_is_asked_for_a_public_key(jdiag, jvm, terminal):
    def answer(typed, *words, **more):
        terminal.type(typed.encode())
        return jdiag.run(*words, jvm.pid, env=IN_A_POD, stdin=terminal.device, **more)

    attach = ("attach", "-d", "500ms", "--json")
    alone = answer("\n", *attach).json
    assert alone["dumps"] and not alone.get("artifact")
    assert [line["action"] for line in log_of(jdiag)] == ["capture"]
    answer("\n", "heapdump", "--reason", "leak", "--yes", status=2)
    answer("\x04", *attach, status=2)
    answer("a\nb\nc\n", *attach, status=2)
    assert not list(jdiag.folder.iterdir())

    assert "mistyped" in answer(f"{PUBLIC_KEY[:-1]}\n{PUBLIC_KEY}\n", *attach, "-o", "a").stderr
    tool("age", "-d", "-i", IDENTITY, jdiag.folder / "a")
    assert not jdiag.identity.exists()
