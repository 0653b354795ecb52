"""The HTML report, in a real browser."""

import itertools
import re
import signal

import pytest

from support import WORKLOADS, profiles
from support.browser import FLAME_ROW, PHONE
from support.folded import Folded
from support.jvms import QUICK_START, SMALL_TLABS
from support.profiles import MS, SECOND, Sample

UP, DOWN, RIGHT, ENTER, ESCAPE, TAB = "\ue013", "\ue015", "\ue014", "\ue007", "\ue00c", "\ue004"
AXIS_LEFT, AXIS_MARGIN = 190, 16

HOSTILE = ["</script><script>document.title='x'</script>", "<img src=x onerror=alert(1)>",
           "<!--<script>", "a\"b'c&amp;{{data}}", "\u2028\U0001f600"]

_numbers = itertools.count()


def page_of(jdiag, source, *options):
    path = jdiag.folder / f"page-{next(_numbers)}.html"
    jdiag.run("report", source, "--format", "html", "-o", path, *options)
    return path


@pytest.fixture(scope="module")
def convoy(shared_jdiag, shared_jvms):
    """A capture, and the page that attach wrote."""
    service = shared_jvms.quote_service("lock-convoy", options=[*QUICK_START, *SMALL_TLABS])
    page = shared_jdiag.folder / "convoy.html"
    capture = shared_jdiag.capture(service.pid, "-d", "6s", "--alloc-interval", "16k",
                                   "--html", page)
    service.stop()
    return capture, page


@pytest.fixture(scope="module")
def burst(shared_jdiag):
    """20 s of steady work, with 200 ms of another kind at 12.3 s."""
    samples = [Sample(("shop.Main.run", f"shop.Cart.{method}"), (i * 40 + k * 10) * MS, 10 * MS,
                      f"worker-{i % 3}")
               for i in range(500) for k, method in enumerate(["add", "add", "add", "pay"])]
    samples += [Sample(("shop.Main.run", "shop.Index.walk", "shop.Index.walk", "shop.Cart.pay"),
                       12_300 * MS + i * 2 * MS, 10 * MS, "reindexer") for i in range(100)]
    source = profiles.write(shared_jdiag.folder / "burst.pb", "cpu", 20, samples)
    return page_of(shared_jdiag, source, "--no-redact")


def table(browser):
    return [line.split() for line in browser.run(
        "return [...document.querySelectorAll('#methods tbody tr')].map(row => row.innerText)")]


def test_attach_and_the_artifact_have_the_same_page(convoy):
    capture, page = convoy
    assert (capture.extract() / "report.html").read_bytes() == page.read_bytes()
    assert page.stat().st_mode & 0o777 == 0o600
    canaries = (WORKLOADS / "incidents" / "canaries.txt").read_text().split()
    assert [canary for canary in canaries if canary in page.read_text()] == []


@pytest.mark.parametrize("profile, search, view", [
    ("wall", "RateCache", {}),
    ("wall", "Thread.sleep", {"from": "1.234", "to": "3.456"}),
    ("wall", "park", {"thread": "http-*-exec-[!1]*", "to": "4.001", "value": "samples"}),
    ("cpu", "e", {"from": "0.5"}),
    ("alloc", "byte[]", {"from": "0.25", "to": "5"}),
    ("lock", "RateCache.get", {"from": "2", "to": "2.2"}),
    ("holder", "refresh", {"thread": "rate-refresher"}),
])
def test_sums_are_those_of_folded_stacks(browser, convoy, profile, search, view):
    capture, _ = convoy
    folded = capture.folded(profile, *(f"--{key}={value}" for key, value in view.items()))
    page = page_of(capture.jdiag, capture.path)
    browser.open(page, profile=profile, idle=1, **view).find("#search").send_keys(search)
    assert browser.sum("shown") == folded.total > 0
    assert browser.sum("matched") == sum(value for stack, value in folded.stacks.items()
                                         if any(search.lower() in name.lower() for name in stack))


@pytest.mark.parametrize("view", ["icicle", "callers"])
def test_zooming_gives_the_sum_of_one_path(browser, convoy, view):
    capture, page = convoy
    browser.open(page, profile="wall", idle=1, view=view, fold="")
    path = tuple(browser.hover("#flame", 5, (row + 0.5) * FLAME_ROW)[0] for row in range(1, 6))
    browser.point("#flame", 5, 5.5 * FLAME_ROW).click().perform()
    folded = capture.folded("wall")
    assert folded.total > browser.sum("zoomed") == sum(
        value for stack, value in folded.stacks.items()
        if (stack[::-1] if view == "callers" else stack)[:5] == path)

    zoomed = browser.sum("zoomed")
    browser.driver.back()
    assert browser.text("#zoomed") == ""
    browser.driver.forward()
    assert browser.open(page, **browser.view()).sum("zoomed") == zoomed


def drag(browser, selector, seconds, first, last):
    scale = (browser.find("#tracks").size["width"] - AXIS_LEFT - AXIS_MARGIN) / seconds
    browser.point(selector, AXIS_LEFT + first * scale, 8).click_and_hold().move_by_offset(
        (last - first) * scale, 0).release().perform()
    return browser.view()["from"], browser.view()["to"]


def test_dragging_over_the_lanes_narrows_as_from_and_to_do(browser, convoy):
    capture, page = convoy
    browser.open(page, profile="wall", idle=1)
    first, last = drag(browser, "#lanes", capture.json["capture"]["seconds"], 4, 1.5)
    assert (float(first), float(last)) == pytest.approx((1.5, 4), abs=0.02)
    assert browser.sum("shown") == capture.folded("wall", "--from", first, "--to", last).total


def test_a_short_burst_can_be_found(browser, burst):
    assert table(browser.open(burst))[0][0] == "Cart.add"
    drag(browser, "#charts", 20, 12.25, 12.55)
    assert table(browser)[0][0] == "Cart.pay"
    browser.find("#magnify").click()
    width = browser.find("#tracks").size["width"] - AXIS_LEFT - AXIS_MARGIN
    assert browser.find("#range").size["width"] == pytest.approx(width, abs=2)


def test_the_table_sorts_and_counts_recursion_once(browser, burst):
    browser.open(burst).find("#methods th:nth-child(3) button").click()
    assert table(browser) == [["Main.run", "0%", "100%", "2,100"],
                              ["Cart.add", "71.4%", "71.4%", "1,500"],
                              ["Cart.pay", "28.6%", "28.6%", "600"],
                              ["Index.walk", "0%", "4.8%", "100"]]
    browser.find("#methods th:nth-child(3) button").click()
    browser.find("#methods td button").click()
    assert browser.sum("matched") == SECOND


def test_a_tooltip_has_self_total_samples_margin_and_line(browser, burst):
    assert browser.open(burst, view="icicle").hover("#flame", 5, 2.5 * FLAME_ROW) == [
        "shop.Cart.add", "Source.java:11", "Total: 15.0 s, 71.4% \u00b12.0, 1,500 samples",
        "Self: 15.0 s, 71.4%, 1,500 samples"]


def test_filters_by_pool_and_by_lane(browser, burst):
    browser.open(burst).find("#pool").send_keys("worker")
    assert browser.sum("shown") == 20 * SECOND
    browser.point("#lanes", 20, 9).click().move_by_offset(0, 18).click().perform()
    assert "worker-0" in browser.text("#chips")
    assert browser.sum("shown") == 167 * 40 * MS
    browser.point("#lanes", 20, 9 + 3 * 18).click().perform()
    assert browser.sum("shown") == 166 * 40 * MS


def test_it_works_by_keyboard(browser, burst):
    browser.open(burst).press("/", "walk")
    assert browser.sum("matched") == SECOND
    browser.press(TAB, UP, UP, UP, RIGHT, ENTER)
    assert browser.sum("zoomed") == 5 * SECOND
    browser.press(ESCAPE)
    browser.find("#charts").send_keys(RIGHT, RIGHT)
    assert browser.view() == {"search": "walk", "from": "0.4", "to": "0.8"}
    browser.find("#lanes").send_keys(DOWN, DOWN, ENTER)
    assert "reindexer" in browser.text("#chips")


def test_idle_threads_are_hidden_until_asked_for(browser, convoy):
    capture, page = convoy
    seconds = capture.json["profiles"]["wall"]["seconds"]
    assert browser.open(page).sum("shown") / SECOND / seconds == pytest.approx(
        capture.json["verdict"]["working_threads"], rel=0.1)
    browser.find("#idle").click()
    assert browser.sum("shown") == capture.folded("wall").total


def test_a_finding_shows_the_stacks_of_its_waiters_and_its_holder(browser, convoy):
    browser.open(convoy[1], profile="cpu").find(".card h3").click()
    names = [row[0] for row in table(browser)]
    assert {"RateCache.get", "RateCache.refresh"} <= set(names)
    assert not [name for name in names if "Poller" in name]
    assert browser.run("return document.activeElement.id") == "flame"


def test_without_scripts_the_verdict_and_the_facts_show(browser, convoy):
    capture, page = convoy
    text = browser.open(page, scripts=False).text("body")
    [finding, *_] = capture.json["findings"]
    order = [finding["title"], *finding["evidence"], finding["next"], capture.json["capture"]["id"],
             "Sample quality", "Redacted", capture.json["artifact"]["expires"][:10]]
    assert sorted(order, key=text.index) == order
    assert "Show its stacks" not in text


def test_it_fits_a_phone_and_follows_the_theme(browser, convoy):
    def lightness():
        colour = browser.find("body").value_of_css_property("background-color")
        return int(re.findall(r"\d+", colour)[0])

    browser.open(convoy[1], size=PHONE, scheme="dark")
    assert browser.run("return document.documentElement.scrollWidth") == PHONE[0]
    assert lightness() < 50
    browser.find("#theme").click()
    assert lightness() > 200 and browser.view() == {"theme": "light"}


def test_the_policy_stops_requests_and_other_scripts(browser, burst, tmp_path):
    edited = tmp_path / "edited.html"
    edited.write_text(burst.read_text().replace(
        "<main>", "<main><script>document.title = 'ran'</script><img src='missing.png'>"))
    assert browser.open(edited).driver.title != "ran"
    assert sum("Content Security Policy" in line for line in browser.console_and_requests()) == 2


def test_a_page_that_was_saved_with_crlf_still_runs(browser, burst, tmp_path):
    saved = tmp_path / "crlf.html"
    saved.write_bytes(b"\xef\xbb\xbf" + burst.read_bytes().replace(b"\n", b"\r\n"))
    assert browser.open(saved).sum("shown") == 21 * SECOND


def test_any_fragment_is_harmless(browser, burst):
    browser.open(burst)
    keys = "profile view value search zoom focus sort thread pool lane from to window dump theme"
    for key, value in itertools.product(keys.split(), ["-1", "1e999", "/(/", "[z-a]", "__proto__"]):
        browser.run("location.hash = arguments[0]; dispatchEvent(new Event('hashchange'))",
                    f"{key}={value}")
    browser.run("location.hash = ''; dispatchEvent(new Event('hashchange'))")
    assert browser.sum("shown") == 21 * SECOND


def test_a_filter_leaves_the_rest_out_of_the_file(jdiag, browser, burst):
    source = burst.with_name("burst.pb")
    page = page_of(jdiag, source, "--no-redact", "--thread", "worker-*", "--by-thread")
    assert b"reindexer" in burst.read_bytes() and b"Index" in burst.read_bytes()
    assert not re.search(b"reindexer|\"Index", page.read_bytes())
    folded = Folded(jdiag.run("report", source, "--format", "folded", "--by-thread").stdout)
    assert browser.open(page, search="[worker-1]").sum("matched") == folded.under("[worker-1]")


def dump_of(names, methods):
    """Each thread waits for the next one's monitor; the last, for that of the one before it."""
    lines = ["Full thread dump OpenJDK 64-Bit Server VM (17.0.2+8 mixed mode):", ""]
    for i, (name, method) in enumerate(zip(names, methods)):
        wanted = i + 1 if i + 1 < len(names) else i - 1
        lines += [f'"{name}" #{i + 1} prio=5 tid=0x{i + 1:x} nid=0x{i + 1:x} '
                  "waiting for monitor entry",
                  "   java.lang.Thread.State: BLOCKED (on object monitor)",
                  f"\tat shop.Till.{method}(Till.java:7)",
                  f"\t- waiting to lock <0x{wanted + 1:016x}> (a shop.Drawer)",
                  f"\t- locked <0x{i + 1:016x}> (a shop.Drawer)", ""]
    return "\n".join([*lines, "JNI global refs: 1, weak refs: 0", ""])


def test_dumps_show_who_waits_for_whom(jdiag, browser):
    (jdiag.folder / "dump.txt").write_text(dump_of(["clerk", "left", "right"], ["ask", "a", "b"]))
    browser.open(page_of(jdiag, "dump.txt", "--no-redact"))
    assert {(item.get_attribute("class"), *item.text.splitlines())
            for item in browser.find_all("#waits g")} == {
        ("cycle", "Deadlocked: left", "waits for Drawer in Till.a"),
        ("cycle", "Deadlocked: right", "waits for Drawer in Till.b"),
        ("", "clerk", "waits for Drawer in Till.ask")}
    assert len(browser.find_all("#waits path")) == 3
    browser.find(".card").click()
    assert "2 threads in 2 groups" in browser.text("#groups")


def test_equal_stacks_are_grouped(browser, convoy):
    browser.open(convoy[1], idle=1)
    counts = re.search(r"(\d+) threads in (\d+) groups", browser.text("#groups"))
    assert int(counts[1]) == convoy[0].json["dumps"][-1]["threads"] > 2 * int(counts[2])


def test_names_stay_text(jdiag, browser):
    (jdiag.folder / "dump.txt").write_text(dump_of(HOSTILE, "abcde"))
    browser.open(page_of(jdiag, "dump.txt", "--no-redact"))
    assert {line.text for line in browser.find_all("#groups summary b")} >= set(HOSTILE[:4])
    assert HOSTILE[3] in browser.text(".card") and "NOT REDACTED" in browser.text("#facts")
    assert not browser.find_all("img") and len(browser.find_all("script")) == 2

    samples = [Sample((f"shop.A.{name}",), i * MS, 10 * MS, name)
               for i in range(1, 2000) for name in HOSTILE[:1 if i % 10 else 4]]
    source = profiles.write(jdiag.folder / "names.pb", "cpu", 2, samples)
    browser.open(page_of(jdiag, source, "--no-redact"), view="icicle")
    assert browser.hover("#flame", 5, 1.5 * FLAME_ROW)[0] == f"shop.A.{HOSTILE[0]}"
    assert {line.get_attribute("title") for line in browser.find_all("#methods td button")} == {
        f"shop.A.{name}" for name in HOSTILE[:4]}
    assert "</script>" in browser.driver.title
    assert not browser.find_all("img") and len(browser.find_all("script")) == 2


def test_the_differential_graph_shows_new_and_vanished_code(jdiag, browser):
    same = {"shop.Main.run;shop.Cart.add": 1}
    for seed, (name, cores) in enumerate([("old", 0.5), ("new</script>", 2)]):
        profiles.write(jdiag.folder / f"{seed}.pb", "cpu", 30,
                       profiles.steady({**same, f"shop.Main.run;shop.Cart.{name}": cores}, 30,
                                       seed=seed))
    jdiag.run("diff", "0.pb", "1.pb", "--format", "html", "-o", "diff.html", "--no-redact")
    browser.open(jdiag.folder / "diff.html", view="icicle")
    width = browser.find("#flame").size["width"]
    new, kept, gone = (browser.hover("#flame", width * part, 2.5 * FLAME_ROW)
                       for part in (0.3, 0.7, 0.95))
    assert new[0] == "shop.Cart.new</script>" and new[1].endswith("new")
    assert kept[0] == "shop.Cart.add" and kept[-1] == "No change starts here."
    assert gone[0] == "shop.Cart.old" and gone[1].endswith("gone") and len(gone) == 3

    changes = jdiag.run("diff", "0.pb", "1.pb", "--json").json["changes"]
    browser.find_all("#changes button")[1].click()
    assert browser.sum("shown") == pytest.approx(-changes[1]["before"], abs=1e-5)


def test_html_is_not_written_to_a_terminal(jdiag, terminal):
    for command in (["report", "f"], ["diff", "f", "g"]):
        result = jdiag.run(*command, "--format", "html", stdout=terminal.device, status=2)
        assert "-o report.html" in result.stderr


def test_attach_checks_the_page_first_and_keeps_the_artifact_if_it_fails_later(jdiag, jvms):
    pid = jvms.target("idle:2").pid
    (jdiag.folder / "taken.html").write_text("mine")
    assert "taken.html" in jdiag.run("attach", pid, "--html", "taken.html", status=1,
                                     timeout=20).stderr
    running = jdiag.begin(pid, "--cpu", "1m", "--html", "late.html")
    (jdiag.folder / "late.html").write_text("mine")
    running.process.send_signal(signal.SIGINT)
    capture = running.finish(status=3)
    assert (jdiag.folder / "late.html").read_text() == "mine"
    assert "no HTML report" in capture.result.stderr and capture.report("--format", "html").data
