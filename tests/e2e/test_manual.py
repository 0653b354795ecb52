"""Every jdiag command in the README and the runbooks runs, and no link of the manual is dead."""

import re
import shlex
import shutil

import pytest

from support import ROOT, manual
from support.artifacts import PUBLIC_KEY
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
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                dead.append((page.name, path, anchor))
    assert dead == []
