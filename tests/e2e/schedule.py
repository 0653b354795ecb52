"""Which end-to-end tests run at the same time, and in what order.

scripts/test starts pytest once for each of three groups, and names it in JDIAG_TEST_GROUP:

alone       Tests with the mark `alone`, one at a time.
background  Tests that only compute and measure no time. They run beside the first group at the
            lowest priority, on what it leaves of the cores.
parallel    All others, afterwards, several files at a time.
"""

import collections

GROUPS = ("alone", "background", "parallel")

# In these files, every test that needs no JVM is in the background group.
BACKGROUND_FILES = """
    files_corpus jfr_files diff policies verdict_dumps audit retention refusals usage files keys
    kubectl_plugin releases layering agent_library manual harness verdict_recorded
""".split()

# These start first, so that no long file runs by itself at the end. Files that mostly compute
# alternate with files that mostly wait.
LONGEST_FILES = """
    kubernetes environments watch heap watch_directory manual jfr_live limits fragile page cpu
    verdict_services exhausted redaction access verdict_rules attach_console push write_failures
    outside lifetime
""".split()


def file_of(test_id):
    """The name in the lists above: "page" for tests/e2e/test_page.py::test_names_stay_text."""
    return test_id.partition(".py")[0].rpartition("/")[2].removeprefix("test_")


def group_of(item):
    if item.get_closest_marker("alone"):
        return "alone"
    # Every fixture that starts a JVM depends on this one.
    if "default_jdk" not in item.fixturenames and file_of(item.nodeid) in BACKGROUND_FILES:
        return "background"
    return "parallel"


def arrange(items, group):
    """The tests of one group, in the order in which to start them."""
    if group not in GROUPS:
        raise ValueError(f"JDIAG_TEST_GROUP is {group}, and must be one of: {', '.join(GROUPS)}")
    first = BACKGROUND_FILES if group == "background" else LONGEST_FILES
    ranks = {name: rank for rank, name in enumerate(first)}
    return sorted((item for item in items if group_of(item) == group),
                  key=lambda item: ranks.get(file_of(item.nodeid), len(ranks)))


def longest_files(reports):
    """Text with the seconds of the files that took longest, for keeping the lists in order."""
    seconds = collections.Counter()
    for report in reports:
        seconds[file_of(report.nodeid)] += report.duration
    return ", ".join(f"{name} {total:.0f}" for name, total in seconds.most_common(20))
