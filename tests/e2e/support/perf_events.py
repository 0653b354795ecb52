"""Whether this machine grants perf events, and a way to deny them to one process, as a pod does."""

import ctypes
import errno
import functools
import os
import platform
import struct
from pathlib import Path

SYSTEM_CALLS = {"x86_64": {"perf_event_open": 298, "bpf": 321},
                "aarch64": {"perf_event_open": 241, "bpf": 280}}[platform.machine()]
PIDFD_GETFD = 438
PR_SET_SECCOMP, SECCOMP_MODE_FILTER = 22, 2

_libc = ctypes.CDLL(None, use_errno=True)


@functools.lru_cache(maxsize=None)
def denier(call="perf_event_open"):
    """A preexec_fn after which the system call fails with EPERM. It works only for root."""
    rules = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in [
        (0x20, 0, 0, 0),                      # load the system call's number
        (0x15, 0, 1, SYSTEM_CALLS[call]),     # unless it is this one, skip a rule
        (0x06, 0, 0, 0x50000 | errno.EPERM),  # fail
        (0x06, 0, 0, 0x7fff0000)]))           # allow
    program = ctypes.create_string_buffer(struct.pack("HP", 4, ctypes.addressof(rules)))
    prctl = _libc.prctl
    return lambda _kept=rules: prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0, 0)


@functools.lru_cache(maxsize=None)
def skip_reason():
    """Why a test cannot have perf events on each CPU, or None."""
    software_clock = struct.pack("IIQ", 1, 64, 0).ljust(64, b"\0")
    descriptor = _libc.syscall(SYSTEM_CALLS["perf_event_open"], software_clock, -1,
                               min(os.sched_getaffinity(0)), -1, ctypes.c_ulong(0))
    if descriptor < 0:
        return "the kernel grants the tests no perf events"
    os.close(descriptor)
    return None


def paranoid():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def are_counting(pid):
    """Whether one of the process's perf events has been enabled. It needs Linux 5.6."""
    process = os.pidfd_open(pid)
    counts = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            is_event = "perf_event" in os.readlink(link)
        except FileNotFoundError:
            continue
        copy = _libc.syscall(PIDFD_GETFD, process, int(link.name), 0) if is_event else -1
        if copy >= 0:
            counts.append(struct.unpack_from("Q", os.read(copy, 16))[0])
            os.close(copy)
    os.close(process)
    return any(counts)
