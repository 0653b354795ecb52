"""A plain `attach` names the owner of a leak, and does not warn of what only looks like one."""

import pytest

from support import jdks, servers
from support.fault_captures import capture_all
from support.memory_faults import LEAKS, PARCEL, memory_warnings

USUAL = ["parcel-deflater-leak", "parcel-loader-leak", "parcel-descriptor-leak",
         "parcel-slow-heap-leak", "parcel-cache-filling", "leaks-direct", "leaks-thread-local"]
JDKS = [jdk for jdk in jdks.all_jdks() if jdk.major >= 17 and not jdk.is_unsafe_for_jvmti]
CASES = [pytest.param(fault, JDKS[-(index % 2)],
                      marks=[pytest.mark.thorough] * (str(fault) not in USUAL))
         for index, fault in enumerate(PARCEL + LEAKS) if JDKS]

# On a starved machine the programs leak less, and there is no time for a second heap walk.
pytestmark = pytest.mark.alone

needs_tomcat = pytest.mark.skipif(not servers.TOMCAT.exists(), reason="install tomcat10-common")
needs_activemq = pytest.mark.skipif(not servers.ACTIVEMQ.exists(), reason="install activemq")


@pytest.fixture(scope="module")
def reports(request):
    chosen = [item.callspec.params for item in request.session.items
              if item.module is request.module and "reports" in item.fixturenames
              and not item.get_closest_marker("skip")]
    return capture_all([(params["fault"], params["java"]) for params in chosen],
                       lambda fault: fault.seconds)


@pytest.mark.parametrize("fault, java", CASES, ids=str)
def test_the_owner_is_the_only_warning_about_memory(reports, fault, java):
    assert fault.mistake(reports[fault, java].result()) is None


def test_the_retainer_of_a_full_heap_is_named(jdiag, jvms):
    jvm = jvms.start("memory/NearOom.java", 120, 92, 0, options=["-Xmx128m", "-XX:+UseG1GC"])
    first = jdiag.run("memory", jvm.pid, "--json", "--walk", "once").json["findings"][0]
    assert first["severity"] == "critical"
    assert first["title"].startswith("The heap is nearly full: NearOom.")
    assert first["causes"][0] in first["title"]


@pytest.mark.thorough
@pytest.mark.jvmti
@pytest.mark.parametrize("mode, owners", [("thread-local", ["Leaks$Audit.TRAIL"]), ("none", [])])
def test_a_large_heap_is_walked_only_if_it_leaks(jdiag, jvms, mode, owners):
    jvm = jvms.leaks_workload(mode, options=["-Xmx3g", "-Xmn16m", "-XX:+UseG1GC", "-Dstock.mb=300"])
    report = attach(jdiag, jvm)
    assert [leak["causes"][1] for leak in memory_warnings(report)] == owners
    assert ("heap-walk" in [outcome["collector"] for outcome in report["outcomes"]]) == bool(owners)


def attach(jdiag, jvm):
    return jdiag.capture(jvm.pid, "-d", "15s", status=None).json


@needs_tomcat
@pytest.mark.thorough
def test_tomcats_sessions_are_named(jdiag, jvms, tmp_path):
    with servers.tomcat(jvms, tmp_path, "cart", per_second=100) as jvm:
        [leak] = memory_warnings(attach(jdiag, jvm))
    assert leak["title"] == "Likely leak in the heap: ManagerBase.sessions grows"


@needs_tomcat
@pytest.mark.thorough
def test_healthy_tomcat_has_no_leak(jdiag, jvms, tmp_path):
    with servers.tomcat(jvms, tmp_path, "price", per_second=100) as jvm:
        report = attach(jdiag, jvm)
    assert memory_warnings(report) == []
    assert "leak" not in report["verdict"]["not_checked"]


@needs_activemq
@pytest.mark.thorough
def test_activemqs_queue_is_named(jdiag, jvms, tmp_path):
    with servers.activemq(jvms, tmp_path, per_second=100) as jvm:
        [leak] = memory_warnings(attach(jdiag, jvm))
    assert leak["title"] == "Likely leak in the heap: Queue.messages grows"
