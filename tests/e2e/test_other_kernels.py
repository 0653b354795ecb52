"""Kernels whose /proc/PID/status lacks fields: NSpid before Linux 4.1, and more under gVisor."""

import re

import pytest

from support.node import ROOT_WITHOUT_PTRACE, container, user

NO_COUNTERS = ["-XX:+PerfDisableSharedMem"]
OWN_PROC = container("--unshare-pid")
NO_PROC_OF_ITS_OWN = ["unshare", "--pid", "--fork"]


def hide_fields(node, jvm, pattern):
    node.write("/work/status", re.sub(f"(?m)^({pattern}):.*\n", "", jvm.proc("status").read_text()))
    node.run("mount", "--bind", "/work/status", f"/proc/{jvm.pid}/status")


def check_undisturbed(jvm):
    assert jvm.is_alive() and "Full thread dump" not in jvm.output()


@pytest.mark.parametrize("within, options", [
    (OWN_PROC, []), (OWN_PROC, NO_COUNTERS), ([], NO_COUNTERS),
], ids=["by-counters", "by-its-proc", "same-namespace"])
def test_without_nspid_the_jvms_own_ids_are_found(node, within, options):
    jvm = node.target(within=within, options=options)
    hide_fields(node, jvm, "NS.*")
    asked = node.jdiag("threaddump", jvm.pid, "--attach").stdout
    check_undisturbed(jvm)
    read = node.jdiag("threaddump", jvm.pid, "--outside").stdout
    assert "JNI global ref" in asked and "Target.burn" in read
    [asked_id], [read_id] = (re.findall(r'^"main" .* nid=(\w+)', dump, re.M)
                             for dump in (asked, read))
    assert int(asked_id, 0) == int(read_id, 0)


def test_a_jvm_whose_own_pid_cannot_be_found_gets_no_signal(node):
    jvm = node.target(within=NO_PROC_OF_ITS_OWN, options=NO_COUNTERS)
    hide_fields(node, jvm, "NS.*")
    result = node.jdiag("threaddump", jvm.pid, "--attach", status=None)
    check_undisturbed(jvm)
    assert "does not tell the JVM's pid" in " ".join(result.stderr.split())


def test_without_sigcgt_the_signal_dispatcher_decides(node):
    jvm = node.target(within=user(1000))
    hide_fields(node, jvm, "NS.*|Sig.*|ShdPnd")
    dump = node.jdiag("threaddump", jvm.pid, "--attach", within=ROOT_WITHOUT_PTRACE).stdout
    assert "JNI global ref" in dump
    check_undisturbed(jvm)


def test_without_sigcgt_a_jvm_with_xrs_still_gets_no_signal(node):
    jvm = node.target(options=["-Xrs"])
    node.run("rm", f"/tmp/.java_pid{jvm.pid}")
    hide_fields(node, jvm, "NS.*|Sig.*|ShdPnd")
    result = node.jdiag("threaddump", jvm.pid, "--attach", status=None)
    assert "does not handle SIGQUIT" in " ".join(result.stderr.split())
    check_undisturbed(jvm)
