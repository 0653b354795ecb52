"""Captures of many faults, side by side where they leave each other enough of the machine."""

import concurrent.futures
import threading

from support.harness import harness

SIDE_BY_SIDE = 4
_starting = threading.Semaphore(2)


def _capture(fault, jdk, seconds):
    with harness(jdk) as (jdiag, jvms):
        with _starting:
            service = fault.start(jvms, jdk)
        return jdiag.capture(service.pid, "-d", seconds, status=None).json


def capture_all(cases, seconds):
    """For each (fault, jdk) a finished Future of the JSON. `seconds` is a function of the fault."""
    reports = {}
    for computes in (False, True):
        with concurrent.futures.ThreadPoolExecutor(1 if computes else SIDE_BY_SIDE) as pool:
            reports.update({(fault, jdk): pool.submit(_capture, fault, jdk, seconds(fault))
                            for fault, jdk in cases if fault.computes == computes})
    return reports
