"""What scripts/package makes, and a build from a git URL, used outside the checkout."""

import hashlib
import os
import re
import shlex
import subprocess

import pytest

from support import ROOT
from support.artifacts import tool
from support.kubelet import Image
from support.program import BINARY, Jdiag


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    if BINARY != ROOT / "build" / "jdiag":
        pytest.skip("it packages the build in build/, and JDIAG names another")
    tool("umoci", "--version")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run([ROOT / "scripts" / "package", folder], check=True, timeout=900)
    return folder


@pytest.fixture(scope="module")
def usr(release):
    """What the .deb installs."""
    tool("dpkg-deb", "--extract", *release.glob("*.deb"), release / "deb")
    return release / "deb" / "usr"


def check_capture(prefix, jdiag, jvms):
    installed = Jdiag(jdiag.home, jdiag.folder, prefix / "bin" / "jdiag")
    installed.env = {"HOME": str(jdiag.home), "PATH": str(prefix / "bin")}
    capture = installed.capture(jvms.target().pid, "--cpu", "500ms")
    assert capture.json["capture"]["level"] == "agent"
    assert "Target.burn" in capture.report("--format", "folded").stdout
    notices = (prefix / "share" / "doc" / "jdiag" / "NOTICES").read_text()
    assert {"glibc", "elfutils", "libsodium", "jansson", "pcre2", "zlib", "libunwind",
            "libunistring", "libdeflate", "nettle"} <= set(
        re.findall(r"^======== (\S+)=", notices, re.M))


def test_the_deb_captures(usr, jdiag, jvms):
    check_capture(usr, jdiag, jvms)


def test_the_deb_switches_the_prune_timer_on(usr):
    units = usr / "lib" / "systemd" / "system"
    link = units / "timers.target.wants" / "jdiag-prune.timer"
    assert link.is_symlink() and link.samefile(units / "jdiag-prune.timer")


def test_the_tarball_captures(release, jdiag, jvms, tmp_path):
    tool("tar", "xf", *release.glob("jdiag-*.tar.gz"), "-C", tmp_path, "--strip-components=1")
    check_capture(tmp_path, jdiag, jvms)


@pytest.mark.thorough
def test_a_build_from_a_git_url_captures(jdiag, jvms, tmp_path):
    tool("git", "clone", f"file://{ROOT}", tmp_path / "source")
    tool("cmake", "-S", tmp_path / "source", "-B", tmp_path / "build")
    tool("cmake", "--build", tmp_path / "build", "--parallel", os.cpu_count())
    tool("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "prefix")
    tool("rm", "-rf", tmp_path / "source", tmp_path / "build")
    check_capture(tmp_path / "prefix", jdiag, jvms)


def test_the_checksums_and_the_krew_manifest_fit(release, usr, jdiag):
    assert tool("sha256sum", "--check", "SHA256SUMS", cwd=release).stdout.count(b": OK") == 5
    spec = pytest.importorskip("yaml").safe_load((release / "jdiag.yaml").read_text())["spec"]
    [platform] = spec["platforms"]
    archive = release / platform["uri"].rsplit("/")[-1]
    assert hashlib.sha256(archive.read_bytes()).hexdigest() == platform["sha256"]
    assert platform["bin"].encode() in tool("tar", "tf", archive).stdout.split()
    version = jdiag.run("--version").stdout.split()[1]
    assert spec["version"] == f"v{version}"
    assert tool(usr / "bin" / "kubectl-jdiag", "--version").stdout.decode().split()[1] == version


def test_the_image_is_small_and_is_what_the_dockerfile_says(release, tmp_path):
    image = Image(tmp_path)
    files = [path for path in image.root.rglob("*") if not path.is_symlink()]
    assert sum(path.stat().st_size for path in files) < 10e6
    assert {"sh", "tar", "tail", "jdiag"} <= set(os.listdir(image.root / "bin"))
    final = (ROOT / "deploy" / "Dockerfile").read_text().split("FROM scratch")[1]
    config = image.config
    assert config["User"] == "65532:65532"
    assert set(final.strip().splitlines()[1:]) == {
        f"USER {config['User']}", f"WORKDIR {config['WorkingDir']}", f'CMD ["{config["Cmd"][0]}"]',
        *(f"ENV {pair}" for pair in config["Env"]),
        *(f"LABEL {key}={value}" for key, value in config["Labels"].items())}


def test_a_manual_page_has_what_the_help_has(usr, jdiag):
    pages = sorted((usr / "share" / "man" / "man1").iterdir())
    assert len(pages) > 15
    for page in pages:
        lint = tool("sh", "-c", 'mandoc -Tlint -Wwarning "$0" | sed "/missing date/d"', page)
        assert lint.stdout == b""
        text = re.sub(".\b", "", tool("mandoc", "-Tascii", "-Owidth=200", page).stdout.decode())
        helped = jdiag.run(*page.name[len("jdiag-"):-len(".1.gz")].split(), "--help").stdout
        options = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", helped, re.M)
        assert options and [word for word in options if word not in text] == []


def complete_in_bash(share, line):
    script = (f"source {share}/bash-completion/completions/jdiag\n"
              f"COMP_WORDS=({shlex.join(line.split(' '))}) COMP_CWORD={line.count(' ')}\n"
              '_jdiag; echo "${COMPREPLY[@]}"')
    return tool("bash", "-c", script).stdout.decode().split()


def complete_in_fish(share, line):
    script = f"source {share}/fish/vendor_completions.d/jdiag.fish; complete -C '{line}'"
    return [row.split("\t")[0]
            for row in tool("fish", "--no-config", "-c", script).stdout.decode().splitlines()]


def complete_in_zsh(share, line):
    """Only a shell with a terminal completes. It prints the line as the tab key has left it."""
    setup = (f"fpath=({share}/zsh/vendor-completions $fpath); autoload compinit; compinit -uD; "
             'jdiag() { print -r "got: $@." }')
    script = (f"zmodload zsh/zpty; zpty z zsh -fi; zpty -w z {shlex.quote(setup)}; "
              f"zpty -w z {shlex.quote(line + chr(9))}; zpty -r z out '*got: [a-z]*.*'; print $out")
    shown = tool("timeout", 30, "zsh", "-fc", script).stdout.decode()
    return re.findall(r"got: ([a-z].*)\.", shown)[-1].split()[-1:]


@pytest.mark.parametrize("complete", [complete_in_bash, complete_in_fish, complete_in_zsh])
def test_a_shell_completes(usr, complete):
    for line, word in [("jdiag thr", "threaddump"), ("jdiag threaddump --outs", "--outside"),
                       ("jdiag report --format fol", "folded"),
                       ("jdiag attach --policy regu", "regulated")]:
        assert complete(usr / "share", line) == [word]
