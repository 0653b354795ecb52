"""The JDK's and VisualVM's readers of recordings and heap dumps, and a search for secrets."""

import collections
import os
import re
import subprocess
from pathlib import Path

from support.jdks import SHORT_RUN, all_jdks, compiled, default_jdk

VISUALVM = Path("/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar")

# The secrets in tests/workloads/redaction/Orders.java: in its JFR events, and only in its heap.
ORDERS_IN_EVENTS = ["marigold", "larkspur", "snapdragon", "campion", "tansy", "sørrel", "Ветрова",
                    "yarrow", "teasel", "bistort", "vetchling"]
ORDERS_IN_HEAP = ["periwinkle", "wolfsbane", "bladderwrack", "cowslip", "SYLV", "GINKGO42",
                  "HEATHER!"]


def output_of(*command, timeout=300):
    done = subprocess.run([str(word) for word in command], capture_output=True, timeout=timeout)
    assert done.returncode == 0, f"{command}:\n{done.stderr.decode()}\n{done.stdout[-2000:]}"
    return done.stdout.decode(errors="replace")


def jcmd(jvm, *words, **more):
    return output_of(jvm.jdk.tool("jcmd"), *SHORT_RUN, jvm.pid, *words, **more)


def printed(recording, jdk=None):
    """The output of `jfr print`."""
    return output_of((jdk or all_jdks()[-1]).tool("jfr"), *SHORT_RUN, "-J-Dfile.encoding=UTF-8",
                     "print", recording)


def _java_command(source, jdk, *arguments, path="", options=("-XX:TieredStopAtLevel=1",)):
    return [jdk.tool("java"), *options, "-cp", f"{compiled(source, jdk)}{os.pathsep}{path}",
            Path(source).stem, *arguments]


def _java(*arguments, **more):
    return output_of(*_java_command(*arguments, **more))


def events(recording):
    """RecordingFile's count for each stack, by event type."""
    found = collections.defaultdict(dict)
    for line in _java("readers/Events.java", all_jdks()[-1], recording).splitlines():
        event, stack, count = line.split("\t")
        found[event][stack] = int(count)
    return found


def plain(stack):
    """Frames as both readers spell them: without lines, types, pseudonyms or class numbers."""
    def frame(name):
        name = re.sub(r"anon_[b-z]{8}", "*", re.sub(r":-?\d+$|_\[k]$", "", name)) or "[unknown]"
        return re.sub(r"[./+](0x[0-9a-f]+|\d+)(?=[./+])", "", name).lstrip(".")
    return tuple(frame(name) for name in (stack.split(";") if isinstance(stack, str) else stack))


def plain_counts(stacks):
    counts = collections.Counter()
    for stack, count in stacks.items():
        counts[plain(stack)] += count
    return counts


def heap_counts(dump, *fields):
    """VisualVM's number of instances of each class; see HeapCounts.java for `fields`."""
    lines = _java("readers/HeapCounts.java", default_jdk(), dump, *fields, path=VISUALVM)
    return {name: int(count) for name, count in (line.split("\t") for line in lines.splitlines())}


def retained_sizes_command(dump, owner, *fields):
    return _java_command("readers/RetainedSizes.java", default_jdk(), dump, owner, *fields,
                         path=VISUALVM, options=["-XX:+UseSerialGC"])


def retained_sizes(dump, owner, *fields):
    """VisualVM's retained size for each of these static fields of the class `owner`."""
    return [int(size) for size in output_of(*retained_sizes_command(dump, owner, *fields)).split()]


def _varints(text):
    out = bytearray()
    for number in map(ord, text):
        while number > 0x7f:
            out.append(number & 0x7f | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def secrets_in(data, secrets):
    """Those that are in the bytes, in any encoding that a JVM uses."""
    def spellings(secret):
        yield from (secret.encode(name) for name in ("utf-8", "utf-16-le", "utf-16-be"))
        yield _varints(secret)
        if max(map(ord, secret)) < 256:
            yield secret.encode("latin-1")

    return {secret for secret in secrets if any(one in data for one in spellings(secret))}
