"""`seamgrade grade` as a whole process, on a large folder and on large pictures."""

import os

import cv2

from seamgrade import load_model, read_picture
from seamgrade.picture_paths import list_pictures
from seamgrade_trainer.simulator import Rig, Seam, photograph
from tests.benchmarks.harness import Row, best_times, run_command

LARGE_COUNT = 40


def _decode(paths, mode):
    for path in paths:
        cv2.imread(str(path), mode)


def _folder_rows(what, model, folder):
    paths, usages = list_pictures(folder), []
    _, grey, full = best_times(
        lambda: usages.append(run_command("grade", model, folder, "--json")),
        lambda: _decode(paths, cv2.IMREAD_GRAYSCALE),
        lambda: _decode(paths, cv2.IMREAD_COLOR),
        repeats=3,
    )
    ours = min(usages)
    yield Row(f"`grade` on {what}", ours.seconds, "`cv2.imread` on one core", full, at_most=1)
    yield Row("The same", ours.seconds, "`cv2.imread` straight to grey", grey, at_most=1)
    yield Row("Its peak memory", ours.peak_mb, unit="MB")


def run(bench):
    model, large = bench.model(), bench.folder / "12-megapixels"
    large.mkdir()
    frame = photograph(Seam(3, fabric="oxford"), Rig(width_px=4000, height_px=3000))
    tinted = cv2.merge([cv2.convertScaleAbs(frame, alpha=gain) for gain in (1.2, 1.0, 0.85)])
    cv2.imwrite(str(first := large / "0.jpg"), tinted)
    for index in range(1, LARGE_COUNT):
        os.link(first, large / f"{index}.jpg")

    loaded = load_model(model)
    assert loaded.grade(read_picture(first)).score is not None
    ours, full = best_times(lambda: loaded.grade(read_picture(first)), lambda: cv2.imread(str(first)))
    yield Row("Reading and grading a 12 MP JPEG, one core", ours, "`cv2.imread`", full, at_most=1)
    yield from _folder_rows(f"{LARGE_COUNT} JPEGs of 12 MP", model, large)
    yield from _folder_rows("3,000 JPEGs of 1400 x 480", model, bench.table(3000).parent)
