"""Thread dumps as text: what to compare of them, and the ways in which people save them."""

import gzip
import json
import re


def counts(report):
    return [(dump["threads"], dump["states"], dump["deadlocks"]) for dump in report["dumps"]]


def printed(jdiag, data, *arguments):
    """The dumps in these bytes, unredacted, without the count of withheld lines."""
    text = jdiag.run("report", "-", "--format", "threads", "--no-redact", *arguments, input=data)
    return re.sub(r"Lines withheld .*\n\n", "", text.stdout)


def without_scripts(code):
    """The same text before and after redaction: the corpus's classes of scripts become stars."""
    return re.sub(r"(?<=jsp_servlet\.)\w+|\b(anon_\w+|hudson\d+|script_from_\w+)(?=\.(run|main)\b)",
                  "*", code)


def entry(text, name):
    """One thread's lines, up to the next thread's."""
    return re.search(rf'^"{re.escape(name)}" .*?(?=^"|\Z)', text, re.M | re.S)[0]


def cycles_in(dump):
    """The names of the threads in each deadlock that a dump reports."""
    return sorted(sorted(set(re.findall(r'^"(.*)":$', report, re.M)))
                  for report in dump.split("Found one Java-level deadlock")[1:])


def _prefixed(prefix):
    return lambda text: "".join(prefix.format(n=n, ms=n % 1000) + line + "\n"
                                for n, line in enumerate(text.splitlines())).encode()


def _pieces(text):
    """Each line in parts, and whether a part is the last."""
    for line in text.splitlines():
        for start in range(0, len(line) + 1, 100):
            yield line[start:start + 100], start + 100 > len(line)


def _docker(text):
    return "".join(json.dumps({"log": part + "\n" * last, "stream": "stdout"}) + "\n"
                   for part, last in _pieces(text)).encode()


def _cri(text):
    return "".join(f"2027-01-14T09:30:00.25Z stdout {'F' if last else 'P'} {part}\n"
                   for part, last in _pieces(text)).encode()


# Each takes text and gives bytes.
SAVED_FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "spaces": lambda text: text.expandtabs(8).replace("\n", " \n").encode(),
    "no-indent": lambda text: re.sub(r"(?m)^[ \t]+", "", text).encode(),
    "no-break-spaces": lambda text: text.replace("\t", "\xa0" * 4).encode(),
    "no-blank-lines": lambda text: re.sub(r"\n+", "\n", text).encode(),
    "double-spaced": lambda text: text.replace("\n", "\n\n").encode(),
    "no-last-newline": lambda text: text.rstrip().encode(),
    "fenced": lambda text: f"See this:\n```\n{text}```\n".encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}

LOG_FORMATS = {
    "kubectl": _prefixed("2027-01-14T09:30:00.{n}Z "),
    "journald": _prefixed("Jan 14 09:30:00 host java[4711]: "),
    "rsyslog": lambda text: _prefixed("Jan 14 09:30:00 host app: ")(text.replace("\t", "#011")),
    "logback": _prefixed("09:30:00.{ms:03} [main] INFO  stdout - "),
    "compose": _prefixed("\033[36mweb-1  |\033[0m "),
    "line-numbers": _prefixed("{n:6}\t"),
    "docker": _docker,
    "cri": _cri,
    "one-record": lambda text: json.dumps({"level": "WARN", "message": text}).encode(),
}
