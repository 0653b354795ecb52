"""The manual is true: its commands run, and its links, paths and quoted messages exist."""

import re
import shlex
import shutil

import pytest

from support import ROOT, manual
from support.artifacts import PUBLIC_KEY
from support.program import BINARY
from support.jvms import QUICK_START


@pytest.fixture(scope="module")
def service(shared_jvms):
    return shared_jvms.quote_service("lock-convoy", options=QUICK_START)


@pytest.mark.parametrize("page", [page for page in manual.PAGES if manual.commands(page, "jdiag")],
                         ids=lambda page: str(page.relative_to(ROOT)))
@pytest.mark.jvmti
def test_its_commands_run(jdiag, service, page):
    for name in ("team.keys", "vendor.keys"):
        (jdiag.folder / name).write_text(PUBLIC_KEY)
    if page == ROOT / "README.md":
        dump = jdiag.run("threaddump", service.pid, "-o", "old.tar.age").data
        (jdiag.folder / "catalina.out").write_bytes(b"INFO Server startup\n" + dump)
        shutil.copy(jdiag.folder / "old.tar.age", jdiag.folder / "new.tar.age")
    for line in manual.commands(page, "jdiag"):
        words = shlex.split(re.sub(r"\b471\d\b", str(service.pid), manual.shortened(line)), True)
        jdiag.run(*words[1:])


def test_no_command_stands_where_it_would_not_be_run():
    for page in manual.PAGES:
        others = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)
        assert [line for kind, block in others if kind != "sh" for line in block.splitlines()
                if line.startswith("jdiag ")] == [], page


def test_every_link_leads_somewhere():
    def anchors(page):
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
                for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}

    dead = []
    for page in manual.ALL_PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                dead.append((page.name, path, anchor))
    assert dead == []


def test_every_source_path_exists():
    top = "|".join(path.name for path in ROOT.iterdir()
                   if path.is_dir() and not path.name.startswith(("build", ".")))
    paths = [(page.name, path) for page in manual.ALL_PAGES if page.name != "CHANGELOG.md"
             for path in re.findall(rf"`((?:{top})/[\w./-]*)[` ]", page.read_text())]
    assert len(paths) > 50
    assert [(name, path) for name, path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("quote, matches", [
    ("there is no process N", True),
    ("no process", True),
    ("N JVMs match ... give a PID", True),
    ("cannot pull I", True),
    ("there is no such process", False),
    ("there is N process", False),
    ("N JVMs match ... give a name", False),
    ("N give a PID", False),
])
def test_a_quote_matches_only_its_own_message(quote, matches):
    strings = 'there is no process %d\ngive a PID\n%zu JVMs match\ndie "cannot pull $image"'
    assert manual.is_quote_of(quote, strings) == matches


# The JVM and the shell print these.
MESSAGES_OF_OTHER_PROGRAMS = {"WARNING: A JVM TI agent has been loaded dynamically", "Killed"}


@pytest.fixture(scope="module")
def program_strings():
    """The strings in jdiag, and the lines of the kubectl plugin without its comments."""
    in_binary = re.findall(rb"[ -~]{4,}", BINARY.read_bytes())
    plugin = re.sub(r"(?m)^\s*#.*", "", (ROOT / "deploy" / "kubectl-jdiag").read_text())
    return b"\n".join(in_binary).decode() + "\n" + plugin


@pytest.mark.parametrize("name", ["troubleshooting.md", "reading-files.md", "artifact-format.md",
                                  "runbooks/kubernetes.md"])
def test_every_quoted_message_exists(program_strings, name):
    quotes = set(manual.quoted_messages(ROOT / "docs" / name)) - MESSAGES_OF_OTHER_PROGRAMS
    assert len(quotes) >= 5
    assert sorted(quote for quote in quotes if not manual.is_quote_of(quote, program_strings)) == []
