"""The structure that docs/architecture.md describes, held against the source."""

import graphlib
import re
import subprocess
from collections import defaultdict

import pytest

from support import ROOT

# The top-level folders, and what each may include besides its own files: whole folders, or single
# headers. Each names only folders above it.
TARGET = ["core/", "arch/", "proc/", "helper/", "hotspot/"]
RETENTION = ["core/", "formats/", "policy/", "redact/", "artifact/"]
MAY_USE = {
    "core": [],
    "arch": ["core/"],
    "jvmti-agent": ["arch/"],
    "heap": ["core/"],
    "formats": ["core/", "heap/"],
    "proc": ["core/", "arch/"],
    "helper": ["core/", "arch/", "proc/"],
    "hotspot": ["core/", "arch/", "heap/", "proc/"],
    "target": [*TARGET, "jvmti-agent/protocol.h"],
    "collectors": [*TARGET, "heap/", "target/", "formats/", "jvmti-agent/protocol.h"],
    "policy": ["core/"],
    "redact": ["core/", "arch/arch.h", "formats/", "policy/"],
    "artifact": ["core/", "formats/"],
    "analysis": ["core/"],
    "report": ["core/", "analysis/"],
    "retention": RETENTION,
    "input": [*RETENTION, "analysis/", "retention/"],
    "push": ["core/", "formats/"],
    "watch": [*RETENTION, "collectors/", "analysis/", "report/", "retention/", "push/"],
    "cli": [*RETENTION, "helper/server.h", "collectors/", "analysis/", "report/", "retention/",
            "input/", "push/", "watch/"],
}
MAY_MARK_REDACTED = {"core/model/capture.c", "redact/gate.c", "artifact/read.c"}

PRINTS_OR_EXITS = re.compile(
    r"\b(v?[fd]?printf|f?puts|putchar|perror|errx?|warnx?|exit|abort|assert)\(|\bstd(out|err)\b")


def sources(folder):
    """Each C file's path from the root, and its text."""
    return {str(path.relative_to(ROOT)): path.read_text()
            for path in (ROOT / folder).rglob("*.[ch]")}


def project_includes(text):
    found = re.findall(r'^\s*#\s*include\s*([<"])(.+?)[>"]', text, re.MULTILINE)
    return [name for bracket, name in found if bracket == '"' or (ROOT / name).exists()]


def test_every_folder_of_c_has_a_rule():
    folders = {path.relative_to(ROOT).parts[0] for path in ROOT.rglob("*.c")}
    assert {name for name in folders if not name.startswith("build")} <= {*MAY_USE, "tests"}


@pytest.mark.parametrize("folder", MAY_USE)
def test_a_folder_includes_only_what_it_may_use(folder):
    allowed = (f"{folder}/", *MAY_USE[folder])
    assert [(path, name) for path, text in sources(folder).items()
            for name in project_includes(text)
            if ".." in name or not name.startswith(allowed)] == []


def folder_cycle(includes):
    """A cycle among the folders of (file, header) pairs, or None.

    Among the parts of one folder, each subfolder counts with all that is below it, and the
    folder's own files count as one more part.
    """
    uses = defaultdict(set)
    for pair in includes:
        user, used = ([*path.split("/")[:-1], "."] for path in pair)
        for depth in range(1, min(len(user), len(used)) + 1):
            if user[:depth] != used[:depth]:
                uses["/".join(user[:depth])].add("/".join(used[:depth]))
                break
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return None


@pytest.mark.parametrize("includes, cycle", [
    ([("a/x.c", "a/b/y.h"), ("a/b/y.c", "a/c/z.h"), ("a/c/z.c", "a/c/w.h")], set()),
    ([("a/x.c", "a/b/y.h"), ("a/b/y.c", "a/w.h")], {"a/.", "a/b"}),
    ([("a/b/c/x.c", "a/d/y.h"), ("a/d/y.c", "a/b/e/z.h")], {"a/b", "a/d"}),
    ([("a/x.c", "b/y.h"), ("b/y.c", "c/z.h"), ("c/z.c", "a/x.h")], {"a", "b", "c"}),
])
def test_cycles_are_found_at_any_depth(includes, cycle):
    assert set(folder_cycle(includes) or ()) == cycle


@pytest.mark.parametrize("folder", MAY_USE)
def test_no_two_folders_include_each_other(folder):
    assert folder_cycle((path, name) for path, text in sources(folder).items()
                        for name in project_includes(text)) is None


def test_the_table_of_layers_has_no_cycle():
    assert folder_cycle((f"{folder}/", name) for folder in MAY_USE
                        for name in MAY_USE[folder]) is None


X86_64_NAME = re.compile(
    r"x86|(?<![a-z0-9])(r[abcd]x|r[sd]i|r[sbi]p|r1[0-5]|gregs)(?![a-z0-9])"
    r"|red_zone|user_regs_struct|PTRACE_GETREGS\b|uc_mcontext|\b(__)?asm(__)?\b|mmintrin",
    re.IGNORECASE)


@pytest.mark.parametrize("line, is_found", [
    ("#include <libunwind-x86_64.h>", True), ("saved[REG_RIP]", True), ("snapshot->r13", True),
    ("/* rbp is the frame pointer */", True), ("sp - RED_ZONE_BYTES", True),
    ("context->uc_mcontext", True), ('__asm__("pause")', True),
    ("regs->extra[0]", False), ("strip the script's description", False),
])
def test_x86_64_names_are_recognised(line, is_found):
    assert bool(X86_64_NAME.search(line)) == is_found


@pytest.mark.parametrize("folder", MAY_USE)
def test_x86_64_is_named_only_in_its_own_folder(folder):
    files = {**sources(folder), **{str(path.relative_to(ROOT)): path.read_text()
                                   for path in (ROOT / folder).rglob("CMakeLists.txt")}}
    assert [(path, match[0]) for path, text in files.items() if not path.startswith("arch/x86_64/")
            for match in X86_64_NAME.finditer(f"{path}\n{text}")] == []


def test_only_the_gate_and_the_artifact_reader_make_a_capture():
    assert {path for folder in MAY_USE for path, text in sources(folder).items()
            if "capture_mark_redacted" in text} == {
                *MAY_MARK_REDACTED, "core/model/capture_private.h"}


@pytest.mark.parametrize("folder", [name for name in MAY_USE if name != "cli"])
def test_only_the_cli_prints_or_exits(folder):
    comment_or_string = re.compile(r"""/\*.*?\*/|'(?:\\.|[^'\\])'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
    assert [(path, match[0]) for path, text in sources(folder).items()
            for match in PRINTS_OR_EXITS.finditer(comment_or_string.sub("", text))] == []


@pytest.mark.parametrize("header, statement", [
    ("formats/folded/folded.h", "folded_write(evidence, 0, 0, 0, 0)"),
    ("formats/pprof/pprof.h", "pprof_write(evidence, 0, PROFILE_CPU, 0, 0)"),
    ("formats/threaddump/threaddump.h", "threaddump_print(evidence, 0, 0, 0)"),
    ("artifact/artifact.h",
     "artifact_write(&(struct artifact_contents){.capture = evidence}, 0, 0, 0)"),
    ("analysis/view.h", "view_init(0, evidence, 0, 0)"),
])
def test_a_writer_does_not_compile_with_a_raw_capture(header, statement):
    def compile_with(struct):
        program = f'#include "{header}"\nvoid leak(struct {struct} *evidence) {{ {statement}; }}'
        return subprocess.run(
            ["cc", "-D_GNU_SOURCE", "-Werror", "-fsyntax-only", "-I", ROOT, "-x", "c", "-"],
            input=program, capture_output=True, text=True, timeout=60)

    assert compile_with("capture").stderr == ""
    refused = compile_with("raw_capture")
    assert refused.returncode != 0
    assert "incompatible-pointer-types" in refused.stderr
