"""Time and memory of whole commands, for the benchmarks."""

import collections
import statistics
import subprocess
import time
from pathlib import Path

Usage = collections.namedtuple("Usage", "cpu_seconds peak_bytes output")


def once(command, stdout=subprocess.DEVNULL, **popen):
    """The elapsed seconds, and the peak of resident memory in MiB."""
    # The peak of a child that Python forks would include Python's own memory, so `time` forks it.
    began = time.monotonic()
    done = subprocess.run(["/usr/bin/time", "-f", "%M", *map(str, command)],
                          stdout=stdout, stderr=subprocess.PIPE, text=True, **popen)
    seconds = time.monotonic() - began
    assert done.returncode == 0, done.stderr
    return seconds, int(done.stderr.split()[-1]) / 1024


def usage(command, **popen):
    """The CPU time and the peak of resident memory of a command, and its standard output."""
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *map(str, command)],
                          capture_output=True, text=True, check=True, **popen)
    user, system, kib = map(float, done.stderr.split()[-3:])
    return Usage(user + system, kib * 1024, done.stdout)


def interleaved(commands, output, runs=9):
    """The medians of each command, which take turns. Each prints to `output`, or writes it."""
    figures = [[] for _ in commands]
    for _ in range(runs):
        for command, rows in zip(commands, figures):
            with open(f"{output}.printed", "wb") as printed:
                rows.append(once(command, printed))
            for name in (output, printed.name):
                Path(name).unlink(missing_ok=True)
    return [tuple(map(statistics.median, zip(*rows))) for rows in figures]
