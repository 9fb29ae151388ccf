"""`python -m tests.benchmarks [NAME...]`: time each interface beside its baseline, as Markdown tables."""

import importlib
import os
import platform
import sys
import tempfile
import traceback
from pathlib import Path

import click
import pytest

# Baselines are on one thread, and this must be said before NumPy loads.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", ORT_DISABLE_TELEMETRY="1")

import cv2
import numpy as np

from tests.benchmarks.harness import Bench, Skip

NAMES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))


def figure(value, unit):
    if value is None:
        return ""
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def print_rows(rows):
    """Print each row as it comes, and return how many missed their target."""
    missed = 0
    print("| Measured | seamgrade | Baseline | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    try:
        for row in rows:
            ratio, target, met = row.judged()
            baseline = f"{row.baseline}: {figure(row.baseline_value, row.unit)}" if row.baseline else ""
            outcome = "" if met is None else "yes" if met else "NO"
            cells = row.what, figure(row.value, row.unit), baseline, ratio, target, outcome
            print(f"| {' | '.join(cells)} |")
            missed += outcome == "NO"
    except (Skip, pytest.skip.Exception) as reason:
        print(f"\nSkipped the rest: {reason}")
    except Exception:  # noqa: BLE001 (the other benchmarks still run)
        traceback.print_exc()
        missed += 1
    return missed


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--list", "only_list", is_flag=True, help="Say what each benchmark times.")
def main(names, only_list):
    """Run the named benchmarks, or all of them. The exit status is 1 if a target is missed."""
    sys.stdout.reconfigure(line_buffering=True)
    cv2.setNumThreads(1)
    print(
        f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()},"
        f" NumPy {np.__version__}, OpenCV {cv2.__version__}"
    )
    missed = 0
    with tempfile.TemporaryDirectory(prefix="seamgrade-bench-") as folder:
        bench = Bench(Path(folder))
        for name in names or NAMES:
            module = importlib.import_module(f"tests.benchmarks.bench_{name}")
            print(f"\n{name}: {module.__doc__.splitlines()[0]}\n")
            if not only_list:
                missed += print_rows(module.run(bench))
    sys.exit(1 if missed else 0)


main()
