"""The commands and the messages that the manual shows."""

import re

from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "docs" / "kubernetes.md", ROOT / "docs" / "continuous.md",
         *sorted((ROOT / "docs" / "runbooks").glob("*.md"))]
ALL_PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])

# A printf conversion, or a variable of the shell.
VARIABLE = r"(?:%[-+0-9.*]*[a-z]+|\$\w+|\$\{[^}]*\})"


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
    attaches = line.startswith("kubectl") or line.startswith(("jdiag attach", "jdiag watch",
                                                              "jdiag memory"))
    is_timed = re.search(r" 1s\b| threaddump| heapdump", line)
    return line.split(" #")[0] + " -d 1s" * (attaches and not is_timed)


def quoted_messages(page):
    """The code spans in the first column of each table whose first heading is "Message"."""
    tables = re.findall(r"^\| Message \|.*\n.*\n((?:\|.*\n)+)", page.read_text(), re.M)
    return [quote for table in tables for row in table.splitlines()
            for quote in re.findall(r"`([^`]+)`", row.split(" | ")[0])]


def is_quote_of(quote, strings):
    """Whether a program with these strings, one on each line, has the quoted message.

    A single capital letter in the quote must be a variable in the string. "..." stands for any
    text, and the parts around it may come from different strings.
    """
    parts = [part.strip() for part in quote.split("...")]
    return all(re.search(VARIABLE.join(map(re.escape, re.split(r"\b[B-Z]\b", part))), strings)
               for part in parts)
