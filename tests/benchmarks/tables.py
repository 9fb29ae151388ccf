"""Benchmark rows as Markdown, and their places in the docs."""

import os
import platform
import re

import cv2
import numpy as np

from tests.support import PROJECT

HEADER = "| Measured | seamgrade | Baseline | Ratio | Target | Met |\n|---|---|---|---|---|---|"
_PAGES = PROJECT / "docs" / "speed.md", PROJECT / "docs" / "accuracy.md"
_PLACE = re.compile(r"^<!-- (\w+) -->\n.*?^<!-- end -->$", re.MULTILINE | re.DOTALL)


def conditions():
    return (
        f"{platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start;"
        f" Python {platform.python_version()}, NumPy {np.__version__}, OpenCV {cv2.__version__}"
    )


def as_markdown(row):
    ratio, target, met = row.judged()
    baseline = f"{row.baseline}: {_figure(row.baseline_value, row.unit)}" if row.baseline else ""
    outcome = "" if met is None else "yes" if met else "**no**"
    return f"| {' | '.join((row.what, _figure(row.value, row.unit), baseline, ratio, target, outcome))} |"


def recorded_names():
    return [name for page in _PAGES for name in _PLACE.findall(page.read_text("utf-8"))]


def record(name, rows, measured_on):
    """Replace this benchmark's table, if a page has a place for it."""
    table = "\n".join([HEADER, *map(as_markdown, rows)])
    new = f"<!-- {name} -->\n\n{table}\n\n`python -m tests.benchmarks {name}` ({measured_on})\n\n<!-- end -->"
    for page in _PAGES:
        text = _PLACE.sub(lambda place: new if place[1] == name else place[0], page.read_text("utf-8"))
        page.write_text(text, "utf-8")


def _figure(value, unit):
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"
