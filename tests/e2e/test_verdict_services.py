"""`attach` names the cause of a fault in a running service, and finds none in a healthy one.

These few scenarios cover each kind of data that the rules read. test_verdict_recorded.py checks all
scenarios on recorded captures, and bench/verdicts runs all of them live.
"""

import pytest

from support import jdks
from support.fault_captures import capture_all
from support.faults import DISPATCH, QUOTE

LIVE = ["quote-healthy", "quote-pool-exhaustion", "quote-lock-convoy", "quote-leak",
        "dispatch-serial-executor", "dispatch-rwlock-deadlock", "dispatch-timer-leak",
        "dispatch-key-stretching"]
BY_NAME = {str(fault): fault for fault in QUOTE + DISPATCH}
JDKS = [jdk for jdk in jdks.all_jdks() if jdk.major >= 17]
DEFAULT_AND_NEWEST = [jdks.default_jdk(), JDKS[-1]] if JDKS else []
CASES = [pytest.param(BY_NAME[name], DEFAULT_AND_NEWEST[index % 2],
                      marks=[pytest.mark.alone] * BY_NAME[name].computes)
         for index, name in enumerate(LIVE) if JDKS]


@pytest.fixture(scope="module")
def reports(request):
    chosen = [item.callspec.params for item in request.session.items
              if item.module is request.module and not item.get_closest_marker("skip")]
    return capture_all([(params["fault"], params["java"]) for params in chosen],
                       lambda fault: fault.seconds)


@pytest.mark.parametrize("fault, java", CASES, ids=str)
@pytest.mark.jvmti
def test_the_true_cause_is_the_only_warning(reports, fault, java):
    assert fault.mistake(reports[fault, java].result()) is None
