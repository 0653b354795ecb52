"""JVMs that have run out of what answering jdiag would take."""

import pytest

from support.node import user

DUMP = ("--reason", "full", "--yes")


def assert_read_from_outside(run, pid, reason):
    for command, status in (["threaddump"], 0), (["attach", "-d", "500ms", "--dumps", "1"], 3):
        result = run(command[0], pid, *command[1:], "--json", status=status)
        assert result.json["capture"]["level"] == "outside"
        assert result.json["dumps"][0]["states"]
        assert reason in result.stdout
    assert reason in " ".join(run("doctor", pid, status=None).stdout.split())


def test_a_jvm_at_its_users_limit_of_threads_survives(node, jdk):
    """HotSpot exits if it cannot start its attach listener."""
    jvm = node.java("targets/Exhausted.java", "threads",
                    within=["prlimit", "--nproc=60", *user(61234)])
    before = jvm.output()
    assert_read_from_outside(node.jdiag, jvm.pid, "almost run out of threads")
    assert jvm.is_alive() and jvm.output() == before


def test_a_jvm_at_its_pods_limit_of_tasks_is_not_asked(node):
    jvm = node.target("idle:2")
    files = {"pids.max": "max\n", "../pids.max": "100\n", "../pids.current": "99\n",
             "cpu.stat": "nr_periods 0\n"}
    node.run("sh", "-c", node.fake_cgroup(2, files), "sh", jvm.pid)
    assert_read_from_outside(node.jdiag, jvm.pid, "almost run out of threads")
    node.fake_cgroup(2, {"../pids.current": "50\n"})
    assert node.jdiag("threaddump", jvm.pid, "--json").json["capture"]["level"] == "attach"


@pytest.mark.parametrize("collector", ["Serial", "Parallel", "G1"])
def test_a_jvm_with_a_full_heap_is_not_made_to_allocate(jdiag, jvms, jdk, collector):
    jvm = jvms.start("targets/Exhausted.java", "heap", jdk=jdk,
                     options=["-Xmx32m", f"-XX:+Use{collector}GC", "-XX:-UseGCOverheadLimit"])
    assert_read_from_outside(jdiag.run, jvm.pid, "heap is almost full")
    assert jvm.is_alive() and jvm.output() == "READY\n"
    jvm.process.kill()


def start_with_most_of_the_heap_used(jvms, jdk, *options, percent=94):
    return jvms.start("targets/Exhausted.java", "most-heap", percent, jdk=jdk,
                      options=["-Xmx256m", "-XX:+UseG1GC", *options])


def counted_by(jdiag, jvm):
    """The first row of the JVM's own histogram."""
    heap = jdiag.run("heapdump", jvm.pid, "--histogram", "--all", "--json").json["heap"]
    assert heap["classes"][0]["class"] == "java.lang.Object[]"
    return heap["classes"][0]


@pytest.mark.every_jdk
def test_a_full_heap_with_room_for_the_listener_gives_a_histogram(jdiag, jvms, jdk):
    jvm = start_with_most_of_the_heap_used(jvms, jdk)
    assert counted_by(jdiag, jvm)["bytes"] > 230 << 20
    assert jvm.is_alive() and jvm.output() == "READY\n"


@pytest.mark.parametrize("percent, options", [(98, ["-Xmx128m"]),
                                              (94, ["-XX:+ExitOnOutOfMemoryError"])], ids=str)
def test_a_full_heap_is_dumped_if_that_cannot_kill_it(jdiag, jvms, default_jdk, percent, options):
    jvm = start_with_most_of_the_heap_used(jvms, default_jdk, *options, percent=percent)
    assert jdiag.run("threaddump", jvm.pid, "--json").json["capture"]["level"] == "outside"
    dump = jdiag.run("heapdump", jvm.pid, *DUMP, "--json").json
    assert dump["heap"]["objects"] > counted_by(jdiag, jvm)["instances"] * 0.9
    assert jvm.is_alive() and jvm.output() == "READY\n"


@pytest.mark.parametrize("option", ["-XX:+ExitOnOutOfMemoryError", "-XX:OnOutOfMemoryError=true"])
def test_a_full_heap_is_left_alone_where_running_out_is_fatal(jdiag, jvms, jdk, option):
    jvm = start_with_most_of_the_heap_used(jvms, jdk, option, percent=97)
    for words in (DUMP, ["--histogram", "--all"]):
        refusal = jdiag.run("heapdump", jvm.pid, *words, status=1).stderr
        assert "heap is almost full" in refusal and "jdiag memory" in refusal
    assert jvm.is_alive() and jvm.output() == "READY\n"


@pytest.mark.thorough
@pytest.mark.every_jdk
def test_a_jvm_with_no_room_for_the_listener_survives_a_request_for_a_dump(jdiag, jvms, jdk):
    jvm = jvms.start("targets/Exhausted.java", "heap", jdk=jdk, options=["-Xmx32m", "-XX:+UseG1GC"])
    failure = jdiag.run("heapdump", jvm.pid, *DUMP, "--scratch", jvm.folder, status=1).stderr
    assert "jdiag memory" in failure and jvm.is_alive()
    jvm.process.kill()


def test_a_jvm_without_descriptors_is_asked_once_it_has_some(jdiag, jvms):
    jvm = jvms.start("targets/Exhausted.java", "descriptors",
                     launcher=["prlimit", "--nofile=100"])
    assert_read_from_outside(jdiag.run, jvm.pid, "almost run out of file descriptors")
    jvm.send("")
    jvm.wait_for("^RELEASED")
    assert jdiag.run("threaddump", jvm.pid, "--json").json["capture"]["level"] == "attach"


def test_a_failed_attach_trigger_does_not_block_the_next_one(node):
    """The JVM first makes its socket under a temporary name, at which there is a directory here."""
    jvm = node.target("idle:2")
    blocker = f"/tmp/.java_pid{jvm.pid}.tmp"
    node.run("mkdir", blocker)
    assert node.jdiag("threaddump", jvm.pid, "--json").json["capture"]["level"] == "outside"
    node.run("rmdir", blocker)
    assert jvm.temp_files() == []
    assert node.jdiag("threaddump", jvm.pid, "--json").json["capture"]["level"] == "attach"
    assert "Full thread dump" not in jvm.output()


def test_a_stall_is_risked_only_if_the_user_insists_and_is_then_reported(jdiag, jvms):
    jvm = jvms.stuck("loop:20", options=["-XX:+UnlockDiagnosticVMOptions",
                                         "-XX:GuaranteedSafepointInterval=0"])
    read = jdiag.run("threaddump", jvm.pid, "--json")
    assert "counted loops have no safepoint polls" in read.stderr
    assert read.json["capture"]["level"] == "outside" and "longest_dump_ns" not in read.json["cost"]

    dump = jdiag.run("threaddump", jvm.pid, "--attach", "--json")
    assert "jdiag's request may have caused" in dump.stderr
    assert dump.json["cost"]["longest_dump_ns"] > 1e9
    again = jdiag.run("threaddump", jvm.pid, "--attach")
    assert "jdiag's request may have caused" not in again.stderr
    jvm.process.kill()
