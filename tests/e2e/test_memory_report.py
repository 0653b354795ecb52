"""jdiag memory: its options, policies and outputs, and its profiles in other commands."""

import gzip
import re
import struct

import pytest

from support.artifacts import PUBLIC_KEY, log_of, policy_file, tool
from support.browser import PHONE
from support.folded import Folded
from support.jvms import QUICK_START
from support.program import Capture

SECRET, CARD = "quillfeather-velmorano", 4111111111111111
PATH = "static Vault.LEDGER > Ledger.accounts"
BRIEF = ("-d", "300ms")


def start_vault(jvms, accounts):
    vault = jvms.start("memory/Vault.java", options=[*QUICK_START, "-Xmx256m"])
    vault.send(SECRET)
    add_accounts(vault, accounts, accounts)
    return vault


def add_accounts(vault, count, total):
    vault.send(str(count))
    vault.wait_for(f"^ACCOUNTS {total}$")


def memory_capture(jdiag, pid, name, *options):
    path = jdiag.folder / name
    return Capture(jdiag, path, jdiag.run("memory", pid, *BRIEF, "--json", "-o", path, *options))


@pytest.fixture(scope="module")
def vault(shared_jvms):
    return start_vault(shared_jvms, 10_000)


@pytest.fixture(scope="module")
def capture(shared_jdiag, vault):
    return memory_capture(shared_jdiag, vault.pid, "vault.tar.age",
                          "--html", shared_jdiag.folder / "vault.html")


def test_the_json_adds_up_and_names_the_field(capture):
    memory = capture.json["memory"]
    assert sum(part["bytes"] for part in memory["parts"]) == memory["resident_bytes"] > 20e6
    assert all(isinstance(part["growth_bytes_per_second"], float) for part in memory["parts"])
    first = memory["retainers"][0]
    assert first["path"] == ["Vault.LEDGER", "Ledger.accounts"]
    assert first["steps"][-1] == {"kind": "field", "class": "Vault$Ledger", "name": "accounts"}
    assert (first["element_class"], first["element_count"]) == ("Vault$Account", 10_000)
    assert 20e6 < first["bytes"] < 25e6 and first["objects"] > 60_000
    assert first["share"] == pytest.approx(first["bytes"] / memory["walk"]["bytes"], abs=0.001)
    assert (first["shared"], first["changed"]) == (False, False)
    sizes = [retainer["bytes"] for retainer in memory["retainers"]]
    assert sizes == sorted(sizes, reverse=True) and sum(sizes) <= memory["walk"]["bytes"]


def test_resources_are_counted_with_their_owner(capture):
    resources = {one["kind"]: one["retainers"][0] for one in capture.json["memory"]["resources"]}
    for kind in ("Deflater", "direct buffer", "file descriptor"):
        assert (resources[kind]["path"][0], resources[kind]["objects"]) == ("Vault.RESOURCES", 30)
    assert resources["direct buffer"]["bytes"] == 3_000_000


def test_the_artifact_gives_the_same_report(capture):
    assert capture.report("--json").json["memory"] == capture.json["memory"]
    members = capture.extract()
    assert {"retained.pb.gz", "retained-before.pb.gz", "resources.pb.gz"} < {
        path.name for path in members.iterdir()}
    assert capture.report().stdout == (members / "summary.txt").read_text()


def test_it_writes_no_file_unless_asked(jdiag, vault):
    text = jdiag.run("memory", vault.pid, *BRIEF).stdout
    assert f"{PATH} > 10,000 Account" in text
    assert re.search(r"^RESIDENT MEMORY.*Java heap.*^GC: .*^RETAINED HEAP", text, re.M | re.S)
    assert max(map(len, text.splitlines())) <= 100
    assert not list(jdiag.folder.iterdir()) and not jdiag.identity.exists()
    assert "memory 300ms walk=auto" in str(log_of(jdiag))

    jdiag.run("memory", vault.pid, *BRIEF, "-r", PUBLIC_KEY)
    assert len(list(jdiag.folder.glob("jdiag-*.tar.age"))) == 1


def test_it_walks_as_often_as_asked(jdiag, vault):
    once = jdiag.run("memory", vault.pid, *BRIEF, "--walk", "once", "--json").json["memory"]
    assert once["retainers"][0]["growth_bytes_per_second"] is None
    never = jdiag.run("memory", vault.pid, *BRIEF, "--walk", "never", "--json").json["memory"]
    assert (never["walk"], never["retainers"]) == (None, []) and never["parts"]
    forced = jdiag.capture(vault.pid, "--wall", "500ms", "--no-agent", "--walk", "once")
    assert forced.json["memory"]["retainers"][0]["path"][-1] == "Ledger.accounts"
    assert PATH in forced.report("--details").stdout
    assert "RESIDENT MEMORY" not in forced.report().stdout
    assert PATH in jdiag.run("attach", vault.pid, "--wall", "300ms", "--no-agent", "--dumps", "0",
                             "--walk", "once").stdout


@pytest.mark.parametrize("allow, key", [({"heap_walk": False}, "allow.heap_walk"),
                                        ({"signals": ["cpu", "dumps"]}, "allow.signals")])
def test_a_policy_can_forbid_the_walk(jdiag, vault, allow, key):
    policy = ("--policy", policy_file(jdiag, {"allow": allow}))
    for command in ("memory", "attach", "watch"):
        refused = jdiag.run(command, vault.pid, "--walk", "once", *policy, status=4).stderr
        assert "does not allow a heap walk" in refused and key in refused
    result = jdiag.run("memory", vault.pid, *BRIEF, "--json", *policy)
    assert result.json["memory"]["parts"] and not result.json["memory"]["retainers"]
    assert key in result.stdout and "Ledger" not in result.stdout


def test_the_profile_has_the_same_total_in_every_format(shared_jdiag, capture, pprof):
    jdiag, memory = shared_jdiag, capture.json["memory"]
    folded = capture.folded("retained")
    assert folded.total == memory["walk"]["bytes"]
    assert folded.under("Vault$Ledger.accounts") == memory["retainers"][0]["bytes"]
    for name in ("folded", "pprof", "jfr"):
        capture.report("--profile", "retained", "--format", name, "-o", f"retained.{name}")
    top = tool(pprof, "-top", "-cum", "-unit=B", jdiag.folder / "retained.pprof").stdout.decode()
    assert re.search(rf" {memory['retainers'][0]['bytes']}B .* Vault\$Ledger.accounts$", top, re.M)
    events = jdiag.run("report", "retained.jfr", "--profile", "alloc", "--format", "folded").stdout
    assert Folded(events).total == folded.total
    for name in ("folded", "pprof"):
        again = jdiag.run("report", f"retained.{name}", "--profile", "retained", "--json").json
        assert again["memory"]["retainers"][0]["path"][:2] == memory["retainers"][0]["path"]
        assert again["memory"]["walk"]["bytes"] == folded.total


def test_the_details_have_the_tree_and_the_classes(capture):
    for profile in ("retained", "retained-before"):
        text = capture.report("--profile", profile).stdout
        assert re.search(r"retention tree.*10,000 Account.*Account.statement.*top classes.*byte\[]",
                         text, re.S)
    assert re.search(r"30 Deflaters\n.* static Vault.RESOURCES",
                     capture.report("--profile", "resources").stdout)


def test_diff_names_the_retainer_that_grew(jdiag, jvms, browser):
    vault = start_vault(jvms, 2_000)
    before = memory_capture(jdiag, vault.pid, "before.tar.age", "--walk", "once")
    add_accounts(vault, 10_000, 12_000)
    after = memory_capture(jdiag, vault.pid, "after.tar.age", "--walk", "once")
    result = jdiag.run("diff", before.path, after.path, "--json", "--fail-on", "warning", status=5)
    [change] = result.json["changes"]
    assert (change["profile"], change["unit"]) == ("retained", "bytes")
    assert (change["frame"], change["retainer"]) == (
        "Vault$Ledger.accounts", f"{PATH} > 12,000 Account")
    assert change["after"] == pytest.approx(6 * change["before"], rel=0.05)
    assert f"Kept by {PATH}" in jdiag.run("diff", before.path, after.path).stdout

    jdiag.run("diff", before.path, after.path, "--format", "html", "-o", "diff.html")
    browser.open(jdiag.folder / "diff.html").find("#changes button").click()
    assert browser.sum("shown") == pytest.approx(change["after"] - change["before"], rel=0.001)

    merged = jdiag.run("report", before.path, after.path, "--json").json["memory"]
    assert merged["retainers"] == after.json["memory"]["retainers"]


def test_the_page_has_the_account_the_tree_and_the_flame_graph(shared_jdiag, capture, browser):
    page = shared_jdiag.folder / "vault.html"
    browser.open(page, scripts=False)
    assert "Java heap" in browser.text("#account") and "GC:" in browser.text("#account")
    assert f"{PATH} > 10,000 Account" in browser.text("#retainers")
    assert "Account.statement" in browser.text("#tree")
    browser.find("#tree summary").click()
    assert "Account.statement" not in browser.text("#tree")

    browser.open(page, search="Ledger.accounts", thread="no such thread", to="0.001")
    assert browser.sum("shown") == capture.json["memory"]["walk"]["bytes"]
    assert browser.sum("matched") == capture.json["memory"]["retainers"][0]["bytes"]
    assert browser.text("#shown").endswith(" objects")
    browser.open(page, size=PHONE)
    assert browser.run("return document.documentElement.scrollWidth") <= PHONE[0]


def outputs(jdiag, pid, *options):
    """All that jdiag prints or writes about the JVM's memory, decrypted and inflated."""
    found = []

    def run(*arguments):
        result = jdiag.run(*arguments)
        found.extend([result.data, result.stderr.encode()])

    run("keygen")
    run("memory", pid, *BRIEF, "--details", "-o", "a.tar.age", "--html", "a.html", *options,
        "-r", found[0].decode().strip())
    run("memory", pid, *BRIEF, "--json", *options)
    run("extract", "a.tar.age", "-o", "members")
    run("diff", "a.tar.age", "a.tar.age", "--format", "html", "-o", "diff.html")
    for profile in ("retained", "resources", "retained-before", "resources-before"):
        for name in ("text", "json", "folded", "pprof", "jfr"):
            run("report", "a.tar.age", "--profile", profile, "--format", name)
    found += [path.read_bytes() for top in (jdiag.folder, jdiag.home) for path in top.rglob("*")
              if path.is_file()]
    return b"\n".join(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data for data in found)


def test_no_value_from_the_heap_is_in_any_output_even_unredacted(jdiag, vault):
    data = outputs(jdiag, vault.pid, "--no-redact")
    assert b"Ledger.accounts" in data
    secrets = [word.encode(encoding) for word in SECRET.split("-")
               for encoding in ("utf-8", "utf-16-le", "utf-16-be")]
    secrets += [str(CARD).encode(), struct.pack("<q", CARD), struct.pack(">q", CARD)]
    assert [secret for secret in secrets if secret in data] == []


def test_the_external_policy_hides_the_applications_classes_and_fields(jdiag, vault):
    data = outputs(jdiag, vault.pid, "--policy", "external")
    assert b"java.lang.String" in data and b"direct buffer" in data
    assert re.findall(rb"Vault|Ledger|LEDGER|\$Account|\.accounts|\.statement", data) == []


def test_a_watch_walks_in_the_tail_after_a_trigger(jdiag, vault):
    jdiag.run("watch", vault.pid, "--when", "threads>1:1s", "--tail", "1s", "-d", "4s",
              "--no-agent", "--walk", "once", "--max-per-hour", "1")
    [artifact] = jdiag.folder.glob("*.tar.age")
    memory = jdiag.run("report", artifact, "--json").json["memory"]
    assert memory["retainers"][0]["element_count"] == 10_000
