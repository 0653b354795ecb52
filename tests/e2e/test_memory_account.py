"""The memory account and the GC's facts, judged by /proc, NMT, malloc_info and the GC log."""

import collections
import contextlib
import glob
import os
import re
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pytest import approx

from support import jdks, native, process
from support.java_tools import jcmd
from support.node import ROOT_WITHOUT_PTRACE, user
from support.watch import artifacts, stop

MIB = 1 << 20
SOURCE = "memory/OffHeap.java"
QUIET = ["-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UnlockExperimentalVMOptions"]
ONLY_ACCOUNT = ("--walk", "never", "-d", "300ms", "--json")

COLLECTORS = [
    ("G1", ["-XX:+UseG1GC"]),
    ("ZGC", ["-XX:+UseZGC"]),
    pytest.param("Serial", ["-XX:+UseSerialGC"], marks=pytest.mark.thorough),
    pytest.param("Parallel", ["-XX:+UseParallelGC"], marks=pytest.mark.thorough),
    pytest.param("Shenandoah", ["-XX:+UseShenandoahGC"], marks=pytest.mark.thorough),
    pytest.param("G1", ["-XX:+UseG1GC", "-XX:-UseCompressedOops"], marks=pytest.mark.thorough),
]


class OffHeap:
    def __init__(self, jvm):
        self.jvm = jvm
        self.pid = jvm.pid
        self._commands = 0

    def do(self, *commands):
        for command in commands:
            self.jvm.send(command)
        self._commands += len(commands)
        self.jvm.wait_for(f"^DONE {self._commands}$" if commands else "^READY")


@pytest.fixture(scope="module")
def library(tmp_path_factory, default_jdk):
    return native.library("blocks", tmp_path_factory.mktemp("native"))


@pytest.fixture
def start(jvms, library, default_jdk):
    def run(*commands, jdk=default_jdk, options=(), **more):
        if options and not jdk.accepts([*QUIET, *options]):
            pytest.skip(f"{jdk} lacks this collector")
        program = OffHeap(jvms.start(SOURCE, library, jdk=jdk, options=[*QUIET, *options], **more))
        program.do(*commands)
        return program
    return run


def account(jdiag, program):
    return jdiag.run("memory", program.pid, *ONLY_ACCOUNT).json["memory"]


def by_name(breakdown, key="bytes"):
    return collections.defaultdict(int, {part["name"]: part[key] for part in breakdown["parts"]})


def smaps(pid):
    """The first line of each mapping, and its resident bytes."""
    text = Path(f"/proc/{pid}/smaps").read_text()
    return [(line, int(kib) * 1024)
            for line, kib in re.findall(r"^([0-9a-f]+-.*)\n(?:.*\n)*?Rss: +(\d+)", text, re.M)]


def resident_between(pid, low, high):
    return sum(size for line, size in smaps(pid) if low <= int(line.split("-")[0], 16) < high)


def assert_adds_up(memory, pid):
    assert sum(by_name(memory).values()) == memory["resident_bytes"]
    assert memory["resident_bytes"] == approx(sum(size for _, size in smaps(pid)), rel=0.03)


def wait_for_first_reading(pid):
    """jdiag opens the JVM's pagemap just after it has first read the GC's counters."""
    def has_pagemap():
        with contextlib.suppress(FileNotFoundError):
            links = glob.glob(f"/proc/{pid}/fd/*")
            return any(os.readlink(link).endswith("/pagemap") for link in links)
    process.wait_until(has_pagemap, "the first reading")


def during(jdiag, program, *commands):
    """The account of a capture that spans the commands. It takes a last reading when it ends."""
    running = jdiag.start("memory", program.pid, "--walk", "never", "-d", "2m", "--json")
    wait_for_first_reading(running.pid)
    program.do(*commands)
    running.send_signal(signal.SIGINT)
    return jdiag.finish(running, status=3).json["memory"]


@pytest.mark.every_jdk
@pytest.mark.parametrize("collector,options", COLLECTORS)
def test_each_part_is_what_the_program_took_even_if_it_is_stopped(jdiag, start, jdk, collector,
                                                                  options):
    limits = ["-XX:MaxDirectMemorySize=100m", "-XX:MaxMetaspaceSize=200m", "-Xss1m"]
    program = start("heap 300 100000", "direct 24 1048576", "stacks 8", "loaders 300", "gc 1",
                    "figures", jdk=jdk, options=[*options, *limits])
    figures = program.jvm.figures()
    os.kill(program.pid, signal.SIGSTOP)
    try:
        memory = account(jdiag, program)
        assert_adds_up(memory, program.pid)
        mappings = smaps(program.pid)
        low_heap = resident_between(program.pid, (4 << 30) - 128 * MIB, 4 << 30)
    finally:
        os.kill(program.pid, signal.SIGCONT)

    parts, limits = by_name(memory), by_name(memory, "limit_bytes")
    assert memory["gc"]["collector"] == collector and not memory["estimated"]
    assert 30e6 <= parts["Java heap"] <= 128 * MIB
    if collector == "ZGC":
        assert parts["Java heap"] + parts["ZGC's repeated mappings"] == approx(
            sum(size for line, size in mappings if "java_heap" in line), abs=2 * MIB)
    elif "-XX:-UseCompressedOops" not in options:
        assert parts["Java heap"] == approx(low_heap, abs=2 * MIB)
        assert parts["other"] < 2 * MIB
    assert parts["code cache"] == approx(
        sum(size for line, size in mappings if " rwxp " in line), rel=0.05)
    assert 7 * MIB < parts["thread stacks"] < 11 * MIB
    assert 0.9 * figures["metaspace-used"] < parts["metaspace"]
    assert parts["metaspace"] < figures["metaspace-committed"] + MIB
    assert parts["direct buffers"] == memory["direct_buffers"]["bytes"] == figures["direct-bytes"]
    assert (limits["Java heap"], limits["metaspace"], limits["direct buffers"]) == (
        128 * MIB, 200 * MIB, 100 * MIB)
    assert 300 <= memory["class_loaders"]["count"] <= 305
    assert memory["classes"]["count"] == approx(figures["classes"], abs=20)


def test_a_jvm_without_counters_has_its_parts(jdiag, start):
    program = start("heap 300 100000", "direct 8 1048576",
                    options=["-XX:+UseSerialGC", "-XX:-UsePerfData"])
    memory = account(jdiag, program)
    assert_adds_up(memory, program.pid)
    assert by_name(memory)["Java heap"] > 30e6 and by_name(memory)["direct buffers"] >= 8 * MIB
    assert (memory["gc"]["collector"], memory["gc"]["young_count"]) == ("Serial", None)


def test_a_large_heap_is_the_rest_of_the_resident_size(jdiag, start):
    program = start("heap 500 100000", options=["-XX:+UseSerialGC", "-Xms1536m", "-Xmx1536m"])
    memory = account(jdiag, program)
    assert_adds_up(memory, program.pid)
    assert by_name(memory)["Java heap"] == approx(
        resident_between(program.pid, (4 << 30) - 1536 * MIB, 4 << 30), abs=4 * MIB)


def free_by_malloc_info(program):
    program.do("malloc-info")
    totals = ElementTree.parse(program.jvm.folder / "malloc_info.xml").getroot().findall("total")
    return sum(int(total.get("size")) for total in totals if total.get("type") in ("fast", "rest"))


@pytest.mark.parametrize("count,size,env", [
    (4000, 20_000, {}), (4000, 20_000, {"MALLOC_ARENA_MAX": "1"}), (100_000, 104, {}),
], ids=["two-heaps", "main-arena", "fast-bins"])
def test_what_malloc_keeps_free_is_what_malloc_info_says(jdiag, start, count, size, env):
    program = start(f"malloc {count} {size}", env=env)
    before = by_name(account(jdiag, program))
    assert before["malloc in use"] == approx(count * size + 6 * MIB, abs=6 * MIB)

    program.do("free 20")
    free = free_by_malloc_info(program)
    after = by_name(account(jdiag, program))
    assert free > 0.9 * count * size
    assert after["malloc kept free"] == approx(free, abs=2 * MIB)
    assert before["malloc in use"] - after["malloc in use"] == approx(0.95 * count * size,
                                                                      abs=2 * MIB)


def test_trimmed_chunks_and_other_mappings_do_not_count_as_malloc(jdiag, start):
    program = start("malloc 2000 20000", "free 20", "trim", "mmap 60", "malloc 1 50000000",
                    options=["-XX:+UseSerialGC"])
    parts = by_name(account(jdiag, program))
    assert free_by_malloc_info(program) > 30 * MIB and parts["malloc kept free"] < 4 * MIB
    assert parts["malloc in use"] == approx(52e6 + 5 * MIB, abs=5 * MIB)
    assert parts["other"] == approx(58 * MIB, abs=4 * MIB)


@pytest.mark.parametrize("name,file", [("jemalloc", "libjemalloc.so.2"),
                                       ("tcmalloc", "libtcmalloc_minimal.so.4")])
def test_another_malloc_is_one_part_and_a_note_says_so(jdiag, start, name, file):
    paths = glob.glob(f"/usr/lib/*/{file}") or pytest.skip(f"{file} is not installed")
    program = start("malloc 3000 20000", "direct 16 1048576", env={"LD_PRELOAD": paths[0]})
    report = jdiag.run("memory", program.pid, *ONLY_ACCOUNT).json
    parts = by_name(report["memory"])
    assert_adds_up(report["memory"], program.pid)
    assert report["target"]["malloc"] == name and "only into glibc's" in str(report["outcomes"])
    assert "malloc in use" not in parts and "malloc kept free" not in parts
    assert 60e6 < parts["malloc"] < 85e6 and parts["direct buffers"] == approx(16 * MIB, rel=0.01)


@pytest.mark.every_jdk
def test_nmt_is_read_as_jcmd_prints_it(jdiag, start, jdk):
    program = start("direct 16 1048576", "malloc 2000 20000", "loaders 300", jdk=jdk,
                    options=["-XX:NativeMemoryTracking=summary", "-XX:+UseG1GC"])
    theirs = collections.Counter()
    for section in jcmd(program.jvm, "VM.native_memory", "summary").split("\n-")[1:]:
        sizes = re.findall(r"\((?:malloc|arena)=(\d+)KB", section)
        theirs[section.split("(")[0].strip()] = sum(map(int, sizes)) * 1024
    theirs["GC"] += theirs["GCCardSet"]

    memory = account(jdiag, program)
    ours, parts = by_name(memory["nmt_malloc"]), by_name(memory)
    # From JDK 21, Internal has jcmd's own buffer of 1 MiB while it prints.
    for name in ("Class", "Symbol", "GC", "Other", "Code", *["Internal"] * (jdk.major < 21)):
        assert ours[name] == approx(theirs[name], rel=0.03, abs=100_000), name
    assert ours["Other" if jdk.major > 8 else "Internal"] > 16 * MIB
    assert parts["malloc by the JVM"] > 2 * MIB and parts["Unsafe allocations"] < MIB
    assert parts["malloc in use"] == approx(38e6, abs=5e6)
    assert_adds_up(memory, program.pid)


def test_a_stripped_jvm_has_all_parts_but_those_that_need_symbols(jdiag, start, default_jdk,
                                                                  tmp_path):
    program = start("direct 8 1048576", jdk=jdks.stripped(default_jdk, tmp_path / "jdk"),
                    options=["-XX:NativeMemoryTracking=summary"])
    memory = account(jdiag, program)
    assert by_name(memory)["direct buffers"] == approx(8 * MIB, rel=0.01)
    assert memory["nmt_malloc"] is None and memory["gc"]["out_of_memory_errors"] is None


def test_descriptors_are_counted_by_kind_and_never_named(jdiag, start, jdk):
    program = start("descriptors 1", jdk=jdk, launcher=["prlimit", "--nofile=900:900"])
    before = by_name(account(jdiag, program)["descriptors"], "count")
    program.do("descriptors 5")
    result = jdiag.run("memory", program.pid, *ONLY_ACCOUNT, "--plaintext", "--no-redact",
                       "-o", "a")
    descriptors = result.json["memory"]["descriptors"]
    assert descriptors["count"] == len(os.listdir(f"/proc/{program.pid}/fd"))
    assert descriptors["limit"] == 900
    after = by_name(descriptors, "count")
    assert {name: after[name] - before[name] for name in after if after[name] != before[name]} == {
        "files": 5, "deleted files": 5, "directories": 5, "pipes": 10, "UDP sockets": 5,
        "listening TCP sockets": 1, "established TCP sockets": 10, "TCP sockets in CLOSE_WAIT": 5,
        "unconnected or other sockets": 5}
    assert b"secret-name" not in result.data + (jdiag.folder / "a").read_bytes()


def test_attach_gives_a_leak_to_its_part_and_not_to_its_own_cost(jdiag, start):
    program = start("leak-direct 50 200000")
    capture = jdiag.capture(program.pid, "-d", "3s")
    growth = by_name(capture.json["memory"], "growth_bytes_per_second")
    assert growth["direct buffers"] == approx(10e6, rel=0.2)
    assert abs(growth["malloc in use"]) < 2e6
    assert capture.json["cost"]["resident_growth_bytes"] > 20e6
    cost = capture.report().stdout.split("Cost:")[1]
    assert "jdiag used" in cost and "MB" not in cost.split("CPU time")[0]


def gc_log(program):
    return (program.jvm.folder / "gc.log").read_text()


@pytest.mark.min_jdk(11)
@pytest.mark.parametrize("option", ["-XX:+UseG1GC", "-XX:+UseSerialGC"])
def test_the_collections_are_those_of_the_gc_log(jdiag, start, jdk, option):
    program = start("heap 300 100000", "gc 1", jdk=jdk,
                    options=[option, "-Xmn16m", "-Xms128m", "-Xlog:gc:gc.log"])
    skip = len(gc_log(program))
    gc = during(jdiag, program, "garbage 2000 100000", "gc 3")["gc"]
    pauses = re.findall(r"Pause (Young|Full) .*->(\d+)M.* ([\d.]+)ms", gc_log(program)[skip:])
    for kind in ("Young", "Full"):
        logged_ns = [float(ms) * 1e6 for name, _, ms in pauses if name == kind]
        assert gc[f"{kind.lower()}_count"] == len(logged_ns) >= 3
        assert 0 < gc[f"{kind.lower()}_ns"] < 2 * sum(logged_ns)
    assert gc["full_ns"] / 3 <= gc["longest_pause_ns"] + 1
    assert gc["longest_pause_ns"] <= max(gc["young_ns"], gc["full_ns"])
    assert sum(gc["causes"].values()) == len(pauses) and gc["causes"]["System.gc()"] >= 1
    assert gc["old_generation_after_gc"]["bytes"] == approx(int(pauses[-1][1]) * MIB, abs=2 * MIB)
    assert gc["out_of_memory_errors"] == 0


@pytest.mark.min_jdk(17)
def test_zgcs_cycles_and_stalls_are_those_of_the_gc_log(jdiag, start, jdk):
    program = start(jdk=jdk, options=["-XX:+UseZGC", "-Xmx32m", "-Xlog:gc:gc.log"])
    gc = during(jdiag, program, "oom", "oom", "garbage 3000 100000", "gc 1")["gc"]
    log = gc_log(program)
    assert 1 <= gc["allocation_stalls"] <= len(re.findall(r"Allocation Stall \(", log))
    assert 5 <= gc["concurrent_cycles"] <= len(set(re.findall(r"GC\(\d+\)", log))) + 1
    assert gc["out_of_memory_errors"] == 2 and gc["young_count"] is None


@pytest.mark.parametrize("trigger,command", [("oom", "oom"), ("rss>250m:0", "mmap 250")])
def test_a_watch_fires_on_memory(jdiag, start, trigger, command):
    program = start()
    watch = jdiag.start("watch", program.pid, "--when", trigger, "--tail", "1s")
    wait_for_first_reading(watch.pid)
    program.do(command)
    process.wait_until(lambda: artifacts(jdiag.folder), "an artifact")
    stop(jdiag, watch)
    report = jdiag.run("report", artifacts(jdiag.folder)[0], "--json").json
    assert report["watch"]["condition"] == trigger.split(":")[0]
    assert report["memory"]["gc"]["out_of_memory_errors"] == (trigger == "oom")
    assert by_name(report["memory"])["other"] > 200 * MIB or trigger == "oom"


def in_node(node, *commands, within=()):
    """Its input stays open, so that it does not end."""
    script = f"(printf '%s\\n' {' '.join(map(repr, commands))}; sleep 300) | \"$@\""
    jvm = node.java(SOURCE, within=[*within, "sh", "-c", script, "sh"], options=["-XX:+UseG1GC"])
    jvm.wait_for(f"^DONE {len(commands)}")
    return jvm


def test_the_agent_is_loaded_only_to_grant_reading_and_starts_nothing(node):
    jvm = in_node(node, "heap 300 100000", "direct 24 1048576", "gc 1")
    direct = node.jdiag("memory", jvm.pid, *ONLY_ACCOUNT).json
    hidden = node.hide_memory(jvm)
    rough = node.jdiag("memory", jvm.pid, *ONLY_ACCOUNT, "--no-agent", within=hidden).json
    assert "libjdiag" not in jvm.proc("maps").read_text()
    assert (direct["capture"]["level"], direct["memory"]["estimated"]) == ("outside", False)

    exact, parts = by_name(direct["memory"]), by_name(rough["memory"])
    assert rough["memory"]["estimated"] and "the parts are rough" in str(rough["outcomes"])
    assert sum(parts.values()) == approx(direct["memory"]["resident_bytes"], rel=0.03)
    for name in ("Java heap", "thread stacks", "code cache", "mapped files"):
        assert parts[name] == approx(exact[name], abs=2 * MIB), name
    assert "direct buffers" not in parts and parts["malloc"] > 24 * MIB

    granted = node.jdiag("memory", jvm.pid, *ONLY_ACCOUNT, within=hidden).json
    assert (granted["capture"]["level"], granted["memory"]["estimated"]) == ("agent", False)
    assert by_name(granted["memory"])["direct buffers"] == exact["direct buffers"]
    process.wait_until(lambda: "jdiag" not in node.run("ps", "-T", "-o", "comm", "-p", jvm.pid),
                       "the agent's end")


def test_without_pagemap_the_parts_are_rough_and_still_add_up(node):
    jvm = in_node(node, "direct 24 1048576", "gc 1")
    node.hide_memory(jvm)  # only for the file that it makes, which cannot be opened
    node.run("mount", "--bind", "/work/shut", f"/proc/{jvm.pid}/pagemap")
    report = node.jdiag("memory", jvm.pid, *ONLY_ACCOUNT).json
    parts = by_name(report["memory"])
    resident = int(re.search(r"VmRSS:\s+(\d+)", jvm.proc("status").read_text())[1]) * 1024
    assert report["memory"]["estimated"] and "pagemap cannot be read" in str(report["outcomes"])
    assert sum(parts.values()) == approx(resident, rel=0.03)
    assert parts["direct buffers"] == approx(24 * MIB, rel=0.01) and parts["Java heap"] > 0


def test_root_without_the_ptrace_right_reads_another_users_jvm(node):
    jvm = in_node(node, "direct 24 1048576", within=user(1001))
    memory = node.jdiag("memory", jvm.pid, *ONLY_ACCOUNT, within=ROOT_WITHOUT_PTRACE).json["memory"]
    assert by_name(memory)["direct buffers"] == approx(24 * MIB, rel=0.01)
    assert memory["descriptors"]["count"] == len(os.listdir(jvm.proc("fd")))
    assert sum(by_name(memory["descriptors"], "count").values()) == memory["descriptors"]["count"]


@pytest.mark.parametrize("version,limit_mib,fits", [(1, 1024, True), (2, 450, False)])
def test_the_cgroups_use_is_split_and_compared_with_the_heaps_maximum(node, version, limit_mib,
                                                                      fits):
    jvm = in_node(node, "direct 24 1048576")
    names = {1: ("limit_in_bytes", "usage_in_bytes", "total_rss", "total_cache", "total_shmem"),
             2: ("max", "current", "anon", "file", "shmem")}[version]
    files = {f"memory.{names[0]}": f"{limit_mib * MIB}\n", f"memory.{names[1]}": f"{330 * MIB}\n",
             "memory.stat": "".join(f"{name} {mib * MIB}\n"
                                    for name, mib in zip(names[2:], (200, 120, 50)))}
    node.run("sh", "-c", node.fake_cgroup(version, files), "sh", jvm.pid)
    memory = node.jdiag("memory", jvm.pid, *ONLY_ACCOUNT).json["memory"]
    anonymous = int(re.search(r"RssAnon:\s+(\d+)", jvm.proc("status").read_text())[1]) * 1024
    assert by_name(memory["cgroup"]) == approx({
        "this JVM": anonymous, "other processes": 200 * MIB - anonymous, "page cache": 70 * MIB,
        "tmpfs": 50 * MIB, "kernel": 10 * MIB}, abs=MIB)
    assert memory["fit"]["fits"] == fits
    outside_heap = 260 * MIB - by_name(memory)["Java heap"]
    assert memory["fit"]["spare_bytes"] == (limit_mib - 256) * MIB - outside_heap
