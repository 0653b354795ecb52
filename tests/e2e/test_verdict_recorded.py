"""The verdict on a recorded capture of every scenario: its true cause, and no other warning."""

import pytest

from support import recorded
from support.faults import DISPATCH, QUOTE

FAULTS = QUOTE + DISPATCH


@pytest.mark.parametrize("fault", FAULTS, ids=str)
def test_the_true_cause_is_the_only_warning(jdiag, fault):
    assert fault.mistake(jdiag.run("report", recorded.path_of(fault), "--json").json) is None


def test_every_recording_has_a_scenario_and_all_are_small():
    paths = set(recorded.DIRECTORY.glob("*.tar.gz"))
    assert paths == set(map(recorded.path_of, FAULTS))
    assert sum(path.stat().st_size for path in paths) < 3_000_000
