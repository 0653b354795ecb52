"""The test harness itself: no test is lost between the groups, and no skip goes unnoticed."""

import os
import subprocess
import sys

import pytest

import expected_skips
import schedule
from support import ROOT

TESTS = ROOT / "tests" / "e2e"


def run_pytest(*arguments, cwd=ROOT, **variables):
    env = {name: value for name, value in os.environ.items()
           if name not in ("JDIAG_TEST_GROUP", "JDIAG_TEST_STRICT_SKIPS")}
    return subprocess.run([sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", *arguments],
                          cwd=cwd, env={**env, "PYTHONPATH": str(TESTS), **variables},
                          capture_output=True, text=True, timeout=600)


def test_each_test_is_in_exactly_one_group():
    def collected(**variables):
        done = run_pytest("--collect-only", TESTS / "test_diff.py", TESTS / "test_watch.py",
                          **variables)
        assert done.returncode == 0, done.stdout
        return [line for line in done.stdout.splitlines() if "::" in line]

    groups = [collected(JDIAG_TEST_GROUP=group) for group in schedule.GROUPS]
    assert sorted(test for group in groups for test in group) == sorted(collected())


def test_the_schedule_names_only_files_that_exist():
    assert [name for name in schedule.BACKGROUND_FILES + schedule.LONGEST_FILES
            if not (TESTS / f"test_{name}.py").exists()] == []


def test_every_expected_skip_is_given_by_some_test():
    sources = "".join(path.read_text() for path in TESTS.rglob("*.py")
                      if path.name not in ("expected_skips.py", "test_harness.py"))
    assert [words for words in expected_skips.EXPECTED if words not in sources] == []


@pytest.mark.parametrize("source", [
    "def test_a(): pytest.skip(REASON)",
    "@pytest.mark.skip(reason=REASON)\ndef test_a(): pass",
    "pytest.skip(REASON, allow_module_level=True)",
], ids=["call", "mark", "module"])
def test_an_unexpected_skip_fails_only_if_skips_are_strict(tmp_path, source):
    def passes(reason, strict):
        (tmp_path / "test_a.py").write_text(f"import pytest\nREASON = {reason!r}\n{source}\n")
        (tmp_path / "test_b.py").write_text("def test_b(): pass\n")
        done = run_pytest("-pexpected_skips", cwd=tmp_path, JDIAG_TEST_STRICT_SKIPS=strict,
                          PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTHONDONTWRITEBYTECODE="1")
        assert ("This skip is not expected" in done.stdout) == bool(done.returncode), done.stdout
        return done.returncode == 0

    assert not passes("age is not installed", strict="1")
    assert passes("age is not installed", strict="")
    assert passes(expected_skips.EXPECTED[0], strict="1")
