"""Medians with their confidence intervals, whether they meet a target, and a table of both."""

import math
import statistics
from dataclasses import dataclass

CONFIDENCE = 0.9


@dataclass(frozen=True)
class Figure:
    """A median, and the range in which the true one lies with CONFIDENCE, whatever the
    distribution. With five runs or fewer, that is all of them."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values):
        values, count = sorted(values), len(values)
        dropped = 0
        while sum(math.comb(count, i) for i in range(dropped + 2)) / 2**count \
                <= (1 - CONFIDENCE) / 2:
            dropped += 1
        return cls(statistics.median(values), values[dropped], values[-1 - dropped])

    @classmethod
    def exactly(cls, value):
        return cls(value, value, value)

    def __mul__(self, factor):
        return Figure(self.median * factor, self.low * factor, self.high * factor)

    def __str__(self):
        largest = max(abs(self.low), abs(self.high))
        digits = 0 if largest >= 100 else 1 if largest >= 10 else 2
        return f"{self.median:.{digits}f} ({self.low:.{digits}f} to {self.high:.{digits}f})"


def at_most(ours, limit):
    """`limit` is a number, a Figure, or None where its peer is missing."""
    if limit is None:
        return "peer missing"
    if not isinstance(limit, Figure):
        limit = Figure.exactly(limit)
    if ours.high <= limit.low:
        return "met"
    return "MISSED" if ours.low > limit.high else "within the noise"


def above_zero(figure):
    return "within the noise" if figure.low <= 0 else "measurable"


@dataclass
class Row:
    """`runs` has the values of each tool, or None for one that is missing."""

    work: str
    runs: dict

    def __post_init__(self):
        self.targets = []

    def figure(self, tool, factor=1):
        return Figure.of(self.runs[tool]) * factor if self.runs[tool] else None

    def add_target(self, words, tool, limit):
        self.targets.append(f"{words}: {at_most(self.figure(tool), limit)}")
        return self

    def lines(self):
        tools = list(self.runs)
        for i in range(max(len(tools), len(self.targets))):
            tool = tools[i] if i < len(tools) else ""
            yield (self.work if i == 0 else "", tool,
                   str(self.figure(tool) or "missing") if tool else "",
                   str(len(self.runs.get(tool) or ()) or ""),
                   self.targets[i] if i < len(self.targets) else "")


def render(rows):
    lines = [("Work", "Tool", "Median (spread)", "Runs", "Target"),
             *(line for row in rows for line in row.lines())]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, tuple("-" * width for width in widths))
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
