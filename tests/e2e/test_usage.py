"""Help, wrong usage and the console: all that needs no JVM."""

import os
import re
import shlex
import subprocess

import pytest

from support import ROOT
from support.program import BINARY


def commands(jdiag):
    listing = jdiag.run("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


@pytest.mark.parametrize("line, cause, next_step", [
    ("", "no command", "jdiag --help"),
    ("atach 1", "unknown command 'atach'", "did you mean attach?"),
    ("dump", "unknown command", "did you mean threaddump?"),
    ("4711", "unknown command", "jdiag attach 4711"),
    ("help reprot", "unknown command", "did you mean report?"),
    ("attach --jfr -d 1h", "10m at most", "--jfr 10m"),
    ("heapdump --live --all", "contradict", "one of them"),
    ("heapdump --histogram --scratch /tmp", "not apply to a histogram", "leave"),
    ("report f --format svg", "there is no --format svg", "html"),
    ("diff a", "takes two files, BEFORE and AFTER, but got 1", "jdiag diff --help"),
    ("diff - -", "cannot be both", "name a file"),
    ("attach --html -", "needs a file of its own", "report.html"),
    ("report f --format fodled", "there is no --format fodled", "did you mean folded?"),
    ("attach --wal", "unknown option --wal", "did you mean --wall?"),
    ("attach -output f", "unknown option -output", "did you mean --output?"),
    ("attach --xyzzy", "unknown option --xyzzy", "jdiag attach --help"),
    ("attach --count 3", "attach does not take --count", "threaddump"),
    ("--cpu attach", "--cpu needs a command before it", "jdiag attach --cpu"),
    ("attach --wall 50ms", "looks like an interval", "--wall-interval 50ms"),
    ("attach --alloc 512k", "looks like an interval", "--alloc-interval 512k"),
    ("attach --cpu 30 --wall 40", "either of 30 and 40 could be the PID", "30s"),
    ("attach --wall 2min", "needs a time, not '2min'", "1h30m"),
    ("attach -d 2d", "out of range", "from 100ms to 1d"),
    ("attach -d -5", "needs a time", "500ms"),
    ("attach --dumps 99999999999999999999", "out of range", "from 0 to 100"),
    ("attach --alloc-interval 1", "out of range", "from 1k to 1g"),
    ("attach --label team", "needs KEY=VALUE", "team="),
    ("attach -o --json", "--output needs a value", "--help"),
    ("attach --format html", "there is no --format html", "--html FILE"),
    ("attach --heap", "unknown option --heap", "jdiag heapdump"),
    ("attach 1 --reason too slow", "takes one PID", "in quotes"),
    ("report f --html f.html", "report does not take --html", "--format html -o FILE"),
    ("watch 1 -o out", "watch does not take -o", "--dir"),
    ("version", "unknown command", "jdiag --version"),
    ("attach --json=no", "takes no value", "--help"),
    ("attach 1 2", "takes one PID", "--help"),
    ("threaddump --redact --no-redact", "contradict", "one of them"),
    ("threaddump --attach --outside", "contradict", "one of them"),
    ("threaddump --count 100 --every 1h", "1d at most", "--every"),
    ("threaddump -r age1x", "only with -o", "add -o FILE"),
    ("report", "report needs a FILE", "--help"),
    ("report f --from 5s --to 2s", "--to must be later", "from the start"),
    ("report f --format threads --thread x", "whole thread dumps", "--thread"),
    ("report f -o .", "is a directory", "name of a file"),
    ("keygen key.txt", "takes only options", "jdiag keygen --help"),
])
def test_wrong_usage_gives_its_cause_and_a_next_step(jdiag, line, cause, next_step):
    result = jdiag.run(*shlex.split(line), status=2)
    first, second = result.stderr.splitlines()
    assert first.startswith("jdiag: ") and cause in first
    assert next_step in second
    assert result.stdout == ""
    assert list(jdiag.folder.iterdir()) == list(jdiag.home.iterdir()) == []


def test_every_command_has_help_with_examples(jdiag):
    assert {"attach", "threaddump", "report", "keygen", "inspect", "extract"} < {*commands(jdiag)}
    for command in commands(jdiag):
        text = jdiag.run(command, "--help").stdout
        assert f"Examples:\n  jdiag {command}" in text
        assert [line for line in text.splitlines() if len(line) > 100] == []
        assert jdiag.run("help", command).stdout == text


def test_the_manual_names_every_command_and_option(jdiag):
    manual = (ROOT / "docs" / "commands.md").read_text()
    for command in commands(jdiag):
        assert f"jdiag {command}" in manual
        for option in re.findall(r"^ +(?:-\w, )?(--[\w-]+)", jdiag.run(command, "-h").stdout, re.M):
            assert re.search(rf"{option}(?![\w-])", manual), option


def test_version(jdiag):
    assert re.fullmatch(r"jdiag \d+\.\d+\.\d+\n", jdiag.run("--version").stdout)


@pytest.mark.skipif("JDIAG" in os.environ, reason="only the default build is promised to be static")
def test_the_binary_is_static():
    headers = subprocess.run(["readelf", "--program-headers", BINARY], capture_output=True,
                             text=True, check=True).stdout
    assert "LOAD" in headers and "INTERP" not in headers


def test_an_argument_cannot_steer_the_terminal(jdiag):
    assert "\\u001b[2J" in jdiag.run("\033[2J", status=2).stderr


@pytest.mark.parametrize("env, coloured", [
    ({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False),
])
def test_colour_on_a_terminal(jdiag, terminal, env, coloured):
    jdiag.run("nonsense", stderr=terminal.device, env=env, status=2)
    assert "unknown command" in terminal.text()
    assert ("\033[" in terminal.text()) == coloured


def test_a_failed_write_is_a_failure(jdiag):
    with open("/dev/full", "wb") as full:
        result = jdiag.run("--help", stdout=full, status=1)
    assert "cannot write to standard output: No space left" in result.stderr


def test_a_closed_pipe_is_no_failure(jdiag):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        assert jdiag.run("--help", stdout=pipe).stderr == ""
