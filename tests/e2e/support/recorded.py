"""The recorded captures in tests/recorded: one for each scenario of faults.py."""

import gzip
import hashlib
import io
import json
import re
import tarfile

from support import ROOT

DIRECTORY = ROOT / "tests" / "recorded"

# --retain allows ten years at most, and jdiag refuses to read an expired artifact.
EXPIRES = "2200-01-01T00:00:00Z"
DERIVED_MEMBERS = ("summary.txt", "report.html.gz")
MACHINE_FACTS = ("host", "kernel", "jvm_library")
PPROF_STRING_TABLE = 6


def path_of(fault):
    return DIRECTORY / f"{fault}.tar.gz"


def _read_varint(data, at):
    value = shift = 0
    while True:
        byte, at = data[at], at + 1
        value, shift = value | (byte & 0x7f) << shift, shift + 7
        if byte < 0x80:
            return value, at


def _varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + _varint(value >> 7)


def _without_directories(profile):
    """A pprof profile in which each library has only its file name."""
    fields, at = [], 0
    while at < len(profile):
        start = at
        tag, at = _read_varint(profile, at)
        value, at = _read_varint(profile, at)
        length = value if tag & 7 == 2 else 0  # pprof has only varints and length-prefixed fields
        content, at = profile[at:at + length], at + length
        path = tag >> 3 == PPROF_STRING_TABLE and re.fullmatch(rb"/\S*/([^/\s]+)", content)
        fields.append(_varint(tag) + _varint(len(path[1])) + path[1] if path else profile[start:at])
    return b"".join(fields)


def shrink(artifact):
    """From a plaintext artifact, a smaller one that does not expire or describe the machine."""
    with tarfile.open(artifact) as tar:
        members = {member.name: tar.extractfile(member).read() for member in tar
                   if member.name not in DERIVED_MEMBERS}
    manifest = json.loads(members.pop("manifest.json"))
    for name, data in members.items():
        if name.endswith(".pb.gz"):
            members[name] = gzip.compress(_without_directories(gzip.decompress(data)), mtime=0)
    manifest["label"]["expires"] = EXPIRES
    for fact in MACHINE_FACTS:
        manifest["target"].pop(fact, None)
    manifest["members"] = {name: {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
                           for name, data in members.items()}

    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name, data in {"manifest.json": json.dumps(manifest).encode(), **members}.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return gzip.compress(output.getvalue(), mtime=0)
