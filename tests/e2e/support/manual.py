"""The commands that the README and the runbooks show."""

import re

from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "docs" / "kubernetes.md", ROOT / "docs" / "continuous.md",
         *sorted((ROOT / "docs" / "runbooks").glob("*.md"))]


def commands(page, program):
    """Those that start with `program`: in sh blocks, and in the text if they have an operand."""
    text = page.read_text()
    blocks = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S)).replace("\\\n", "")
    inline = re.findall(rf"`({program} [^\s`]+ [^`]*)`", re.sub(r"(?ms)^```.*?^```", "", text))
    return [line for line in [*blocks.splitlines(), *inline] if line.startswith(f"{program} ")]


def shortened(line):
    """The same command, changed to take about a second."""
    line = re.sub(r"(--(?:cpu|wall|alloc|live|lock|jfr|duration)|-d) \d+[sm]\b", r"\1 1s", line)
    line = re.sub(r"--every \d+s", "--every 100ms", line)
    attaches = line.startswith("kubectl") or line.startswith(("jdiag attach", "jdiag watch"))
    is_timed = re.search(r" 1s\b| threaddump| heapdump", line)
    return line.split(" #")[0] + " -d 1s" * (attaches and not is_timed)
