"""Verdicts on thread dumps that other tools made."""

import pytest

from support import dumps

WAIT = ["java.lang.Object.wait(Native Method)", "- waiting to re-lock in wait() <0x10> (a shop.B)"]
READ = ["java.net.SocketInputStream.socketRead0(Native Method)"]
PARK = ["jdk.internal.misc.Unsafe.park(Native Method)"]
POOL = ["java.util.concurrent.ThreadPoolExecutor.runWorker(ThreadPoolExecutor.java:1)"]
REQUEST = ["javax.servlet.http.HttpServlet.service(HttpServlet.java:1)", *POOL]
DEEP = [f"shop.Feed.{method}(Feed.java:1)" for method in ("fetch", "follow", "subscribe")]


def dump(*groups):
    """Each group is (count, name, state, frames and lock lines[, status])."""
    text, number = "Full thread dump OpenJDK 64-Bit Server VM (11.0.9+11 mixed mode):\n\n", 0
    for count, name, state, lines, *status in groups:
        for index in range(count):
            number += 1
            text += (f'"{name}-{index}" #{number} prio=5 tid=0x{number:x}00 nid=0x{number:x} '
                     f"{(status or ['runnable'])[0]}\n   java.lang.Thread.State: {state}\n"
                     + "".join(f"\t{'at ' * (line[0] != '-')}{line}\n" for line in lines) + "\n")
    return (text + "JNI global refs: 1, weak refs: 0\n").encode()


def warnings(report):
    return [(finding["kind"], finding["causes"][:2]) for finding in report["findings"]
            if finding["severity"] != "note"]


def analyse(jdiag, data):
    return warnings(jdiag.run("report", "-", "--json", input=data).json)


def test_requests_in_a_read_are_waiting_although_runnable(jdiag):
    lines = [*READ, "shop.Bank.charge(Bank.java:9)", *REQUEST]
    assert analyse(jdiag, dump((9, "http", "RUNNABLE", lines))) == [
        ("slow-io", ["shop.Bank.charge"])]
    assert analyse(jdiag, dump((2, "http", "RUNNABLE", lines))) == []


def test_a_fault_may_be_spread_over_many_methods(jdiag):
    reads = [(2, f"http-{n}", "RUNNABLE", [*READ, f"shop.Dao{n}.find(Dao.java:9)", *REQUEST])
             for n in range(8)]
    assert [kind for kind, _ in analyse(jdiag, dump(*reads) * 3)] == ["slow-io"]
    entering = "- waiting to lock <0x10> (a shop.Store)"
    blocked = [(2, "http", "BLOCKED", [f"shop.Dao{n}.find(Dao.java:9)", entering, *REQUEST])
               for n in range(8)]
    holder = (1, "http", "RUNNABLE",
              [*READ, "shop.Store.sync(Store.java:1)", "- locked <0x10> (a shop.Store)", *REQUEST])
    assert analyse(jdiag, dump(*blocked, holder)) == [("lock-convoy", ["shop.Store.sync"])]


def test_threads_that_use_cpu_between_dumps_are_not_in_one_slow_call(jdiag):
    one = dump((9, "http", "RUNNABLE", [*READ, "shop.Bank.charge(Bank.java:9)", *REQUEST]))

    def series(step_ms):
        return b"".join(f"2026-01-01 10:00:0{n}\n".encode()
                        + one.replace(b" tid=", f" cpu={n * step_ms}.00ms tid=".encode())
                        for n in range(3))

    assert analyse(jdiag, series(1)) == [("slow-io", ["shop.Bank.charge"])]
    assert analyse(jdiag, series(6)) == []


def test_waiting_for_a_second_connection_is_no_leak(jdiag):
    borrow = [*PARK, "org.apache.commons.pool2.impl.GenericObjectPool.borrowObject(Pool.java:1)"]
    assert analyse(jdiag, dump(
        (9, "http", "WAITING", [*borrow, "shop.Dao.move(Dao.java:10)", *REQUEST]),
        (4, "http", "WAITING", [*borrow, "shop.Dao.audit(Dao.java:30)",
                                "shop.Dao.move(Dao.java:12)", *REQUEST]),
    )) == [("pool-exhaustion", ["shop.Dao.move", "shop.Dao.audit"])]


@pytest.mark.parametrize("entry, kind", [("shop.Board.lambda$show$0", "deadlock"),
                                         ("shop.Web.handle", "lock-convoy")])
def test_a_join_under_a_lock_is_a_deadlock_only_with_its_own_task_behind_it(jdiag, entry, kind):
    assert [found for found, _ in analyse(jdiag, dump(
        (1, "first", "WAITING", [*PARK, "java.util.concurrent.CompletableFuture.join(F.java:1)",
                                 "shop.Board.show(Board.java:1)", "- locked <0x10> (a shop.B)"]),
        (6, "other", "BLOCKED", ["shop.Board.sum(Board.java:2)",
                                 "- waiting to lock <0x10> (a shop.B)", f"{entry}(X.java:3)",
                                 *POOL]),
    ))] == [kind]


def test_background_readers_that_never_move_are_no_fault(jdiag):
    assert analyse(jdiag, dump((40, "stream", "RUNNABLE", [*READ, *DEEP])) * 3) == []


def test_threads_in_object_wait_are_no_convoy_whatever_jdk_11_says(jdiag):
    lines = [*WAIT, "shop.Box.run(Box.java:5)", "- locked <0x10> (a shop.B)"]
    report = jdiag.run("report", "-", "--json", input=dump((9, "box", "WAITING", lines))).json
    assert report["findings"] == [] and report["verdict"]["state"] == "idle"


def test_a_chain_of_locks_leads_to_its_end(jdiag):
    blocked = "- waiting to lock <0x{}0> (a shop.Lock{})".format
    locked = "- locked <0x{}0> (a shop.Lock{})".format
    assert analyse(jdiag, dump(
        (9, "http", "BLOCKED", ["shop.Cart.add(Cart.java:1)", blocked(1, 1), *REQUEST]),
        (1, "middle", "BLOCKED", ["shop.Stock.take(Stock.java:1)", blocked(2, 2),
                                  "shop.Cart.add(Cart.java:2)", locked(1, 1), *REQUEST]),
        (1, "end", "RUNNABLE", [*READ, "shop.Stock.sync(Stock.java:7)", locked(2, 2), *POOL]),
    )) == [("lock-convoy", ["shop.Stock.sync"])]


def test_initialisers_that_wait_for_each_other_need_no_class_names(jdiag):
    assert analyse(jdiag, dump(*[
        (1, name, "RUNNABLE", [f"shop.{name}.<clinit>({name}.java:1)"], "in Object.wait()")
        for name in "AB"])) == [("deadlock", ["shop.A.<clinit>", "shop.B.<clinit>"])]


def test_growth_is_seen_over_a_series(jdiag):
    series = b"".join(dump((count, "Timer", "WAITING", WAIT)) for count in (10, 30, 50))
    assert analyse(jdiag, series) == [("thread-growth", [])]
    burst = b"".join(dump((count, "Timer", "WAITING", WAIT)) for count in (10, 50, 50))
    assert analyse(jdiag, burst) == []


@pytest.mark.parametrize("name", ["dumpling-synchronizer-deadlock.log",
                                  "samurai-springboot-actuator.dmp"])
def test_cycles_that_the_jvm_missed_are_found(jdiag, corpus, name):
    report = jdiag.run("report", corpus / "threaddumps" / name, "--json").json
    assert report["dumps"][0]["deadlocks"] == 0
    assert [kind for kind, _ in warnings(report)] == ["deadlock"]


def test_every_reported_deadlock_is_a_finding_and_redaction_changes_none(jdiag, corpus):
    def summary(report):
        return [[finding["kind"], finding["severity"], finding["share"],
                 *map(dumps.without_scripts, finding["causes"])] for finding in report["findings"]]

    for path in sorted(set((corpus / "threaddumps").iterdir()) - {*corpus.glob("*/*.tsv")}):
        report = jdiag.run("report", path, "--json").json
        found = [kind for kind, _ in warnings(report)].count("deadlock")
        assert found >= report["dumps"][-1]["deadlocks"], path
        redacted = jdiag.run("redact", path).data
        assert summary(jdiag.run("report", "-", "--json", input=redacted).json) == summary(report)
        assert summary(jdiag.run("report", path, "--json", "--no-redact").json) == summary(report)
