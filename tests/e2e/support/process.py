"""Facts about a process from /proc, to compare jdiag's results with."""

import collections
import os
import re
import time
from pathlib import Path


def wait_until(condition, what, seconds=60):
    """Returns how many seconds it took for `condition()` to hold."""
    began = time.monotonic()
    while not condition():
        waited = time.monotonic() - began
        assert waited < seconds, f"waited {seconds} s for {what}"
        # Less often as the wait grows: polling takes CPU time from the tests that run beside it.
        time.sleep(min(0.005 + waited / 50, 0.05))
    return time.monotonic() - began


def thread_file(pid, tid, name):
    """Empty for a thread that has gone."""
    try:
        return Path(f"/proc/{pid}/task/{tid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def threads(pid):
    """The kernel's name for each thread id."""
    return {int(tid): thread_file(pid, tid, "comm").rstrip("\n")
            for tid in os.listdir(f"/proc/{pid}/task")}


def status_number(pid, field, tid=None):
    return int(re.search(rf"^{field}:\s*(\d+)", thread_file(pid, tid or pid, "status"), re.M)[1])


def timers(pid):
    return len(re.findall("^ID:", Path(f"/proc/{pid}/timers").read_text(), re.M))


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def agent_threads(pid):
    return [name for name in threads(pid).values() if name.startswith("jdiag")]


def agent_copies(pid):
    """How many times jdiag's agent is mapped."""
    return len(re.findall(r" r-xp .*libjdiag", Path(f"/proc/{pid}/maps").read_text()))


def wait_until_sampled(pid):
    wait_until(lambda: timers(pid), "the agent's timers")


def wait_until_detached(pid, seconds=60):
    return wait_until(lambda: not timers(pid) and not agent_threads(pid),
                      "the agent's timers and threads to go", seconds)


def thread_ids(pid):
    """The id for each of the kernel's thread names."""
    return {name: tid for tid, name in threads(pid).items()}


def cpu_ns(pid):
    """The CPU time of each thread, by the kernel's name for it."""
    times = collections.Counter()
    for tid, name in threads(pid).items():
        times[name] += int(thread_file(pid, tid, "schedstat").partition(" ")[0] or 0)
    return times
