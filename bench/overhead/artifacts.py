"""How large an artifact is, and how long it takes to seal and to open."""

import datetime
import json
from dataclasses import dataclass

from overhead.table import Row
from overhead.tools import FULL_LOAD
from support import jdks, measure
from support.artifacts import tool

OURS = "jdiag"


@dataclass
class Sealed:
    megabytes: float
    sealing_seconds: float  # from the end of the capture until the file has its name
    beyond_seconds: float  # all that the command took beyond the capture's length
    opening_seconds: float  # of jdiag report


def seal(bench, jvm, seconds, *flags):
    """Takes a default capture."""
    jdiag, path = bench.jdiag, jvm.folder / "sealed.tar.age"
    took, _ = measure.once([jdiag.binary, "attach", jvm.pid, "-d", seconds, *flags, "-o", path],
                           env=jdiag.env)
    status = path.stat()
    tar = tool("age", "-d", "-i", jdiag.identity, path).stdout
    capture = json.loads(tool("tar", "xO", "manifest.json", input=tar).stdout)["capture"]
    started = datetime.datetime.strptime(capture["started"], "%Y-%m-%dT%H:%M:%S%z").timestamp()
    ended = started + (capture["started_fraction_ns"] + capture["duration_ns"]) / 1e9
    opening, _ = measure.once([jdiag.binary, "report", path], env=jdiag.env)
    path.unlink()
    return Sealed(status.st_size / 1e6, status.st_ctime - ended, took - seconds, opening)


def row(work, runs, field):
    return Row(work, {OURS: [getattr(run, field) for run in runs]})


def artifact_size(bench):
    """A capture walks the heap only if memory looks like a problem, as it can in a young JVM."""
    for load, options in (("its usual", []), ("full", FULL_LOAD)):
        jvm = bench.jvms.quote_service("healthy", options=[*options, "-Dwarmup.seconds=20"])
        runs = [seal(bench, jvm, 10, "--walk", "never") for _ in range(bench.rounds(3))]
        walked = seal(bench, jvm, 10, "--walk", "twice")
        jvm.stop()
        work = f"10 s of QuoteService at {load} load"
        yield row(f"{work}: MB of artifact", runs, "megabytes").add_target("under 0.3", OURS, 0.3)
        yield row("The same with two heap walks", [walked], "megabytes")
        yield row(f"{work}: s to seal", runs, "sealing_seconds").add_target("under 0.3", OURS, 0.3)


def virtual_artifact(bench):
    """Needs JDK 21 or later, and 3 GB of memory."""
    if jdks.all_jdks()[-1].major < 21:
        return
    jvm = bench.jvms.start("bench/BusyVirtual.java", 100_000, 130, options=["-Xmx3g"])
    runs = [seal(bench, jvm, 20) for _ in range(bench.rounds(3))]
    jvm.stop()
    work = "20 s of 100,000 deep virtual threads"
    yield row(f"{work}: MB of artifact", runs, "megabytes").add_target("under 10", OURS, 10)
    yield row(f"{work}: s to seal", runs, "sealing_seconds").add_target("under 3", OURS, 3)
    yield row(f"{work}: s to open", runs, "opening_seconds")


BENCHMARKS = (artifact_size, virtual_artifact)
