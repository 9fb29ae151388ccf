"""How long the command takes to start."""

import sys

from tests.benchmarks.harness import Row, run_command, run_process


def run(bench):
    model, picture = bench.model(), bench.table(60).parent / "s0000_a.jpg"
    rounds = [
        (
            run_process(sys.executable, "-c", "import numpy, cv2").seconds,
            run_command("--help").seconds,
            run_command("grade", model, picture).seconds,
        )
        for _ in range(10)
    ]
    imports, helping, grading = map(min, zip(*rounds, strict=True))
    yield Row("`seamgrade --help`", helping, "`import numpy, cv2`", imports, at_most=1.5)
    yield Row("`seamgrade grade` on one picture", grading, "`import numpy, cv2`", imports)
