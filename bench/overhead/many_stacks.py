"""A service with far more different stacks than jdiag keeps whole."""

import time

from overhead.table import Row

SECONDS = 30


def many_stacks(bench):
    """The time counts attaching too. The heap walk is off, since it has a budget of its own."""
    jvm = bench.jvms.start("sampling/SpringLike.java", 200, 1000, 100, 20, options=["-Xmx256m"])
    time.sleep(3)
    runs = []
    for _ in range(bench.rounds(3)):
        began = time.monotonic()
        capture = bench.jdiag.capture(jvm.pid, "-d", SECONDS, "--walk", "never", "--policy",
                                      bench.jdiag.policy(cpu_percent=50))
        runs.append(time.monotonic() - began - SECONDS)
        assert capture.json["profiles"]["wall"]["shortened"], "the table of stacks did not fill"
        capture.path.unlink()
    jvm.stop()
    yield Row("100,000 distinct stacks of 310 frames: s to verdict and artifact",
              {"jdiag": runs}).add_target("under 2", "jdiag", 2)


BENCHMARKS = (many_stacks,)
