"""Turns samples into results, and results into a table."""
import re
import statistics
from typing import NamedTuple, Optional

from figures import FIGURES, UNITS, Figure, workload_of

HEADINGS = ["Workload", "Figure", "Median", "Range", "Ratio"]
LEGEND = "A row that starts with ↳ was measured beside the figure above it. The ratio is that figure divided by its own."


class Result(NamedTuple):
    """Its numbers are in the figure's unit."""
    figure: Figure
    samples: list
    median: float
    ratio: Optional[float]
    met: Optional[bool]

    def as_json(self):
        return {**self.figure._asdict(), "median": self.median, "least": min(self.samples), "most": max(self.samples),
                "samples": self.samples, "ratio": self.ratio, "met": self.met}


def summarise(samples):
    """The results by key, for lists of samples by key."""
    results = {}
    for figure in (figure for figure in FIGURES if figure.key in samples):
        values = [sample / UNITS[figure.unit] for sample in samples[figure.key]]
        median = statistics.median(values)
        ratio = results[figure.beside].median / median if figure.beside else None
        judged = ratio if figure.beside else median
        met = judged <= figure.at_most if figure.at_most else figure.at_least and judged >= figure.at_least
        results[figure.key] = Result(figure, values, median, ratio, met)
    return results


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def amount(value, unit):
    return f"{number(value)} {unit}".strip()


def _verdict(result):
    figure = result.figure
    if result.met is None:
        return ""
    limit = amount(figure.at_most or figure.at_least, "" if figure.beside else figure.unit)
    return (f"{'ratio ' if figure.beside else ''}{'≤' if figure.at_most else '≥'} {limit}: "
            f"{'met' if result.met else 'MISSED'}")


def _cells(result):
    figure = result.figure
    return [workload_of(figure), f"↳ {figure.label}" if figure.beside else figure.label,
            amount(result.median, figure.unit),
            f"{number(min(result.samples))}–{number(max(result.samples))}" if len(result.samples) > 1 else "",
            number(result.ratio) if result.ratio else ""]


def as_text(results):
    rows = [[*HEADINGS, "Target"], *([*_cells(result), _verdict(result)] for result in results.values())]
    widths = [max(map(len, column)) for column in zip(*rows)]
    aligned = ("  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<>>><", widths)) for row in rows)
    return "\n".join([*map(str.rstrip, aligned), "", LEGEND])


def update_page(page, results, machine):
    """Rewrites the part between the markers. Workloads that did not run keep their rows, and
    the line about the machine goes with `sync`."""
    before, start, old, end, after = re.split(r"(<!-- (?:start|end) of what \./run bench writes -->\n)", page.read_text())
    if old and "sync.peak" not in results:
        machine = old.splitlines()[0]
    lines = [machine, "", f"| {' | '.join(HEADINGS)} |", "|---|---|--:|--:|--:|"]
    for workload in dict.fromkeys(map(workload_of, FIGURES)):
        fresh = [f"| {' | '.join(_cells(result))} |" for result in results.values()
                 if workload_of(result.figure) == workload]
        lines += fresh or [line for line in old.splitlines() if line.startswith(f"| {workload} |")]
    page.write_text("".join([before, start, "\n".join([*lines, "", LEGEND, ""]), end, after]))
