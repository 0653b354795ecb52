"""Stored artifacts, policy files and the audit log."""

import json
import shutil
import subprocess

import pytest

from support import ROOT, node
from support.program import Jdiag

# Written by earlier releases, and never made again.
FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"
FORMAT_2 = ROOT / "tests" / "fixtures" / "format-2"  # with the same key
IDENTITY = FORMAT_1 / "identity.txt"
PUBLIC_KEY = IDENTITY.read_text().split("public key: ")[1].split()[0]


def tool(name, *arguments, input=None, **more):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    done = subprocess.run([name, *map(str, arguments)], input=input, capture_output=True,
                          timeout=600, **more)
    assert done.returncode == 0, done.stderr.decode()
    return done


def stored(jdiag, name, to=None, fixtures=FORMAT_1):
    """A copy of a fixture, for which jdiag has the key."""
    jdiag.identity.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(IDENTITY, jdiag.identity)
    return shutil.copy(fixtures / name, jdiag.folder / (to or name))


def policy_file(jdiag, content, name="policy.json"):
    path = jdiag.home / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content, indent=1))
    return path


def log_file(jdiag):
    return jdiag.home / "state" / "jdiag" / "audit.jsonl"


def log_of(jdiag):
    return [json.loads(line) for line in log_file(jdiag).read_text().splitlines()]


def confined(jdiag, *mounts):
    """The same user's jdiag, with an /etc and a /dev of its own, and these options of bwrap."""
    if node.skip_reason():
        pytest.skip(node.skip_reason())
    inside = Jdiag(jdiag.home, jdiag.folder, jdiag.binary)
    inside.launcher = ["bwrap", "--die-with-parent", "--bind", "/", "/", "--tmpfs", "/etc", "--dev",
                       "/dev", *map(str, mounts)]
    return inside


def under_site(jdiag, content):
    site = policy_file(jdiag, content, "site/policy.json")
    return confined(jdiag, "--ro-bind", site.parent, "/etc/jdiag")
