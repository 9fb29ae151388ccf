"""Whether a route really follows a row of stitches, and exactly where that row lies."""

from dataclasses import dataclass

import cv2
import numpy as np

from seamgrade.arrays import Floats, Frame
from seamgrade.vision.curves import POINTS, Curve, sample_band
from seamgrade.vision.frames import Working
from seamgrade.vision.ridges import ridges
from seamgrade.vision.smoothing import local_mean

_BAND_UNITS = np.arange(-44, 45, dtype=np.float32)
_BESIDE, _MOST_UNLIKE_SIDES = (slice(24, 40), slice(-40, -24)), 1.8
_WANDER_UNITS = 4
#: The line is placed at this many stations along the curve.
STATIONS = POINTS // 3
_TO_STATIONS = np.ascontiguousarray(local_mean(POINTS, 3, STATIONS).T)
#: A second row is a twin of the first if it is at least this strong.
_TWIN_SHARE = 0.45


@dataclass(frozen=True, eq=False)
class Stitching:
    """What lies along a curve."""

    curve: Curve
    #: (POINTS, offsets) evidence of a line, a unit apart, with the curve in the middle column.
    evidence: Frame
    #: How far the line stands above its parallels, in their standard deviations.
    clarity: float
    #: The column of the line, and of its twin, if it has one.
    column: int
    twin_column: int | None
    reach: int
    #: False if another seam is in view too.
    alone: bool = True

    def chance_strength(self) -> float:
        """How strongly a line would seem to show in the cloth beside this one."""
        width, some = 2 * _WANDER_UNITS + 3, self.evidence[::4]
        return min(cv2.mean(side.max(axis=1))[0] for side in (some[:, :width], some[:, -width:]))

    def follow(self) -> tuple[Floats, Floats]:
        """(STATIONS,) the line's offset from the curve in units, and (POINTS,) how strongly it shows."""
        wander = _WANDER_UNITS + self.reach // 2
        if self.twin_column is not None:
            wander = min(wander, abs(self.twin_column - self.column) // 2)
        near = self.evidence[:, self.column - wander : self.column + wander + 1].T.astype(
            np.float32, order="C"
        )
        weights = np.square(_TO_STATIONS @ np.square(near).T)
        offsets = np.arange(-wander, wander + 1, dtype=np.float32)
        total = weights.sum(axis=1)
        offset = weights @ offsets / (total + (1e-3 * cv2.mean(total)[0] + 1e-6))
        return offset + (self.column - self.evidence.shape[1] // 2), near.max(axis=0)


def inspect_thread(working: Working, curve: Curve, reach: int, bright: bool) -> Stitching | None:
    """None for the lit or shaded edge of the cloth, which is a line too but has the table on one side."""
    band = sample_band(working.pixels, curve, _BAND_UNITS * working.unit_px)
    darker, brighter = sorted(cv2.mean(band[::8, side])[0] for side in _BESIDE)
    if brighter > _MOST_UNLIKE_SIDES * darker + 5:
        return None
    return weigh(curve, ridges(np.asarray(cv2.blur(band, (1, 3)), np.uint8), reach, bright), reach)


def weigh(curve: Curve, evidence: Frame, reach: int) -> Stitching:
    # Capped, so that a line must show along its length and not merely be bright somewhere.
    capped = cv2.threshold(evidence, round(12 * cv2.mean(evidence)[0]) + 1, 0, cv2.THRESH_TRUNC)[1]
    profile = cv2.reduce(capped, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[0]
    middle, skirt = len(profile) // 2, reach + 3
    column = middle - 3 + int(profile[middle - 3 : middle + 4].argmax())
    others = np.ones(len(profile), bool)
    others[column - skirt : column + skirt + 1] = False
    clarity, floor = _standing(profile[column], profile[others])
    second = int((profile * others).argmax())
    if profile[second] - floor > _TWIN_SHARE * (profile[column] - floor):
        others[max(second - skirt, 0) : second + skirt + 1] = False
        # Two lines come about by chance more easily than one, so the pair counts as its weaker line, less.
        pair = 0.75 * _standing(min(profile[second], profile[column]), profile[others])[0]
        if pair > clarity and profile[max(second - 1, 0) : second + 2].max() == profile[second]:
            return Stitching(curve, evidence, pair, column, second, reach)
    return Stitching(curve, evidence, clarity, column, None, reach)


def _standing(peak: float, others: Floats) -> tuple[float, float]:
    """The peak's height in standard deviations of the others, and their median."""
    mean, deviation = (value.item() for value in cv2.meanStdDev(others))
    floor = float(np.sort(others)[len(others) // 2])
    return (float(peak) - floor) / (deviation + 0.02 * mean + 0.02), floor
