"""`attach` names the cause of each fault of the two services, and finds none where there is none.

The captures are short, and each fault gets one JDK; bench/verdicts has the full runs.
"""

import pytest

from support import jdks
from support.faults import DISPATCH, QUOTE
from support.fault_captures import capture_all

JDKS = [jdk for jdk in jdks.all_jdks() if jdk.major >= 17]
ENDS = [jdks.default_jdk(), JDKS[-1]] if JDKS else []
RARELY = [fault for index, fault in enumerate(DISPATCH) if fault.computes or index % 2]
TRIALS = [pytest.param(fault, ENDS[index % 2],
                       marks=[pytest.mark.thorough] * (fault in RARELY)
                       + [pytest.mark.alone] * fault.computes)
          for index, fault in enumerate(QUOTE + DISPATCH) if ENDS]


def seconds(fault):
    """A leak shows only once collections have run."""
    if "memory-leak" in fault.kinds:
        return 15
    return 3 if fault.computes else 4


@pytest.fixture(scope="module")
def reports(request):
    chosen = [item.callspec.params for item in request.session.items
              if item.module is request.module and not item.get_closest_marker("skip")]
    return capture_all([(params["fault"], params["java"]) for params in chosen], seconds)


@pytest.mark.parametrize("fault, java", TRIALS, ids=str)
@pytest.mark.jvmti
def test_the_true_cause_is_the_only_warning(reports, fault, java):
    assert fault.mistake(reports[fault, java].result()) is None
