"""The system call and wchan of a sleeping thread, which need no perf events."""

import re

import pytest

from support import dumps, process
from support.folded import Folded

KERNEL = "_[k]"


@pytest.fixture(scope="module")
def sleepers(shared_jvms):
    return shared_jvms.start("sampling/InKernel.java", "sleepers")


def wchan(jvm, name):
    text = process.thread_file(jvm.pid, process.thread_ids(jvm.pid)[name], "wchan")
    if text in ("", "0"):
        pytest.skip("the kernel does not say where a thread waits")
    return text.split(".")[0]


@pytest.mark.parametrize("options", [[], ["--no-agent"]], ids=["agent", "outside"])
def test_a_wait_in_native_code_has_its_system_call_and_wchan(jdiag, sleepers, options):
    capture = jdiag.capture(sleepers.pid, "--wall", "1500ms", "--no-redact", *options)
    stacks = {stack[0]: stack for stack in capture.by_thread("wall", "--idle").stacks}
    for name, call in [("on-pipe-0", "read"), ("on-pipe-299", "read"),
                       ("on-selector", "epoll_p?wait"), ("on-socket", "accept4?")]:
        stack = stacks[f"[{name}]"]
        assert re.fullmatch(f"sys_{call}", stack[-2].removesuffix(KERNEL)), stack
        assert stack[-1] == wchan(sleepers, name) + KERNEL
    assert stacks["[parked]"][-1].endswith("Unsafe.park")

    # An idle thread is still idle, and the list of methods is not one of kernel functions.
    assert "ServerSocket.accept" not in capture.report("--profile", "wall").stdout
    methods = capture.report("--profile", "wall", "--idle").stdout.partition("top methods")[2]
    assert methods.split()[3] != wchan(sleepers, "on-pipe-0")


def test_a_thread_dump_from_outside_has_them_and_can_be_read_again(jdiag, sleepers):
    text = jdiag.run("threaddump", sleepers.pid, "--outside", "--no-redact").stdout
    lines = (f"\tat native.{wchan(sleepers, 'on-pipe-7')}(Kernel Code)\n"
             "\tat native.sys_read(Kernel Code)\n")
    assert lines in dumps.entry(text, "on-pipe-7")
    assert "Kernel Code" not in dumps.entry(text, "parked")
    (jdiag.folder / "dump.txt").write_text(text)
    again = jdiag.run("report", "dump.txt", "--format", "threads", "--no-redact").stdout
    assert lines in dumps.entry(again, "on-pipe-7")


def test_without_ptrace_permission_the_agent_gives_the_system_call(node):
    jvm = node.java("sampling/InKernel.java", "sleepers")
    hidden = node.hide_memory(jvm)
    hidden[-2] = (f"for file in /proc/{jvm.pid}/task/*/syscall; do "
                  f"mount --bind /work/shut $file; done; {hidden[-2]}")
    node.jdiag("attach", jvm.pid, "--wall", "1500ms", "--plaintext", "-o", "/work/out.tar",
               within=hidden)
    wall = Folded(node.jdiag("report", "/work/out.tar", "--format", "folded", "--profile",
                             "wall").stdout)
    assert wall.under("InKernel.readPipe", "sys_read" + KERNEL, "pipe_read" + KERNEL) > \
        0.99 * wall.under("InKernel.readPipe") > 0
