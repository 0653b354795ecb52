"""The reasons for which a test may be skipped in CI, where every tool and JDK is installed.

With JDIAG_TEST_STRICT_SKIPS set, any other skip is a failure: it means that something which
.ci/run should provide is missing, and that a part of jdiag is not tested.
"""

import os

import pytest

# A skip is expected if its reason contains one of these.
EXPECTED = [
    # Left out on purpose.
    "set JDIAG_TEST_THOROUGH",
    # Not in the project, and in no package repository that CI uses.
    "there is no corpus",
    "ASPROF does not name",
    # The test does not apply to one of the JDKs, and runs on the others.
    "JVMTI's events can crash",
    "JVMTI's events are left out on this build",
    "AsyncGetCallTrace can abort this JVM",
    "lacks this collector",
    "this JDK has no",
    "this build has no Shenandoah",
    "does not take",
    "have two kinds of ZGC",
    "full headers are the default",
    # Properties of the machine, which no script can change.
    "the kernel does not say where a thread waits",
    "the kernel does not say when a thread last ran",
    "the kernel grants the tests no perf events",
    "kernel.perf_event_paranoid is not 2",
    "is not on a disk",
    "it needs two cores",
    "the tests run under a CPU limit",
]


def fail_if_unexpected(report):
    if not (report.skipped and os.environ.get("JDIAG_TEST_STRICT_SKIPS")):
        return
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else str(report.longrepr)
    if not any(words in reason for words in EXPECTED):
        report.outcome = "failed"
        report.longrepr = (f"{reason}\nThis skip is not expected. Install what is missing in "
                           ".ci/run, or add the reason to tests/e2e/expected_skips.py.")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_if_unexpected((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    fail_if_unexpected((yield).get_result())
