"""`model.grade` on frames in memory, one thread, against ResNet-18."""

import cv2

import seamgrade
from seamgrade.data_set import read_data
from tests.benchmarks.harness import Row, best_times

COUNT = 40


def _each(function, arguments):
    def work():
        for argument in arguments:
            function(*argument)

    return work


def run(bench):
    one_lamp, two_lamps = (seamgrade.load_model(bench.model(lamps)) for lamps in (1, 2))
    onnx = seamgrade.load_model(bench.model(), "onnx")
    pairs = [sample.read() for sample in read_data(bench.table(COUNT, lamps=2))]
    frames = [pair[:1] for pair in pairs]
    colour = [(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR),) for frame, _ in pairs]
    # A refusal may be quicker than a grade, so it must not be what is timed.
    for model, inputs in (one_lamp, frames), (two_lamps, pairs):
        assert sum(model.grade(*each).verdict != "ungraded" for each in inputs) >= 0.9 * COUNT

    def per_frame(*work):
        return [seconds / COUNT for seconds in best_times(*work, repeats=15)]

    grey = _each(one_lamp.grade, frames)
    one, two, bgr, on_onnx = per_frame(
        grey, _each(two_lamps.grade, pairs), _each(one_lamp.grade, colour), _each(onnx.grade, frames)
    )
    yield Row("Two lamps", two, "one lamp", one, at_most=1.6)
    yield Row("A BGR frame", bgr, "grey", one)
    yield Row("The ONNX engine", on_onnx, "NumPy", one)
    ours, peer = per_frame(grey, _each(bench.peer(), frames))
    yield Row("`model.grade`, 1400 x 480", ours, "ResNet-18", peer, at_least_times_faster=20)
