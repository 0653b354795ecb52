"""Following a running `jdiag watch`, so that tests wait for events and not for fixed times."""

import os
import re
import select
import time


def artifacts(directory, kind=""):
    """Oldest first. `kind` is "profile" or "incident"."""
    return sorted(directory.glob(f"jdiag-*{kind}.tar.age"))


def read_until(pipe, pattern, seconds=60):
    """Reads a process's output until it matches, and returns what was read."""
    data, deadline = b"", time.monotonic() + seconds
    while not re.search(pattern.encode(), data, re.DOTALL):
        is_ready = select.select([pipe], [], [], max(deadline - time.monotonic(), 0))[0]
        more = os.read(pipe.fileno(), 65536) if is_ready else b""
        assert more, f"no {pattern} in:\n{data.decode()}"
        data += more
    return data.decode()


def stop(jdiag, watch, status=0):
    watch.terminate()
    return jdiag.finish(watch, status=status)


def signal_in_node(node, name):
    """Signals the watch, which is the oldest jdiag in the test's own PID namespace."""
    node.run("kill", f"-{name}", node.run("pgrep", "--oldest", "--exact", "jdiag").strip())


def stop_in_node(node, watch, status=0):
    signal_in_node(node, "TERM")
    return node.finish(watch, status=status)
