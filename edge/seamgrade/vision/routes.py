"""The smooth route through a picture that gathers the most evidence of a line, by dynamic programming."""

import math
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from seamgrade.arrays import Floats, Frame

#: A route is straight for this many rows of a scan at a time: one leg.
LEG = 8
_ROW_PX = 4
#: A seam at the very edge has no cloth beside it to judge, and that is where a strip of table shows.
_SEARCHED_WIDTH = 0.9
#: So that a leg's evidence fits in a byte, and a bright speck cannot outweigh a faint seam.
_MOST_EVIDENCE = 255 // LEG
_TURN_COST = 10


class Scan(NamedTuple):
    """A picture turned so that one direction runs down it, and squeezed that way to quieten the weave."""

    lanes: Frame
    #: (2, 3) from a column and row of `lanes` to x and y in the picture.
    to_picture: Floats


class Route(NamedTuple):
    #: Which of the evidence maps it follows.
    source: int
    #: (legs + 1,) its column at the start of each leg, and at the end of the last.
    columns: Floats
    #: How many lines beside it, anywhere in the scan, are nearly as strong.
    rivals: int


def scan(picture: Frame, angle_deg: float) -> Scan:
    height, width = picture.shape
    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    length, breadth = width * abs(cos) + height * abs(sin), width * abs(sin) + height * abs(cos)
    rows, columns = (
        2 * LEG * max(round(length / (LEG * _ROW_PX)), 2),
        2 * round(breadth * _SEARCHED_WIDTH / 2),
    )
    step = length / rows
    down, over = step * (rows - 1) / 2, (columns - 1) / 2 + 0.01  # off the tie between two pixels
    x, y = (width - 1) / 2 + sin * over - cos * down, (height - 1) / 2 - cos * over - sin * down
    turning = np.array([[-sin, cos * step, x], [cos, sin * step, y]])
    turned = cv2.warpAffine(picture, turning, (columns, rows), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    lanes = cv2.addWeighted(turned[0::2], 0.5, turned[1::2], 0.5, 0)
    # Row r starts half a turned row before turned row 2r.
    return Scan(np.asarray(lanes, np.uint8), turning @ np.array([[1, 0, 0], [0, 2, -0.5], [0, 0, 1]]))


def best_routes(maps: list[Frame], *, fine: bool) -> list[Route]:
    """The best route down each evidence map, the one that stands out most first. Coarse is 4x as quick."""
    pooling, steepest, sharpest_turn = (1, 9, 2) if fine else (2, 5, 1)
    pad = 2 * steepest
    evidence = _stack(maps, pooling, pad)
    totals = _accumulate(_leg_sums(evidence, steepest), steepest, sharpest_turn)
    width = evidence.shape[2]
    ranked = []
    for source in range(len(maps)):
        final = totals[-1, :, source * width + pad : (source + 1) * width - pad]
        slope, column = divmod(int(final.argmax()), final.shape[1])
        lead = final.item(slope, column) - cv2.mean(final)[0]
        columns = _walk_back(
            totals[:, :, source * width :], slope, column + pad, steepest, sharpest_turn, width
        )
        rivals = _count_rivals(evidence[:, source], columns, pooling)
        ranked.append((-lead, source, Route(source, (columns - pad + 0.5) * pooling - 0.5, rivals)))
    return [route for _, _, route in sorted(ranked)]


def _stack(maps: list[Frame], pooling: int, pad: int) -> Frame:
    """(rows, maps, pad + columns + pad), each map in units of its own mean."""
    rows, columns = maps[0].shape
    evidence = np.zeros((rows, len(maps), columns // pooling + 2 * pad), np.uint8)
    for source, found in enumerate(maps):
        scaled = cv2.convertScaleAbs(found, alpha=1 / (cv2.mean(found)[0] + 0.075))
        if pooling == 2:
            scaled = cv2.dilate(scaled, np.ones((1, 2), np.uint8))[:, 1::2]
        evidence[:, source, pad:-pad] = scaled
    return np.asarray(cv2.min(evidence.reshape(rows, -1), _MOST_EVIDENCE), np.uint8).reshape(evidence.shape)


@cache
def _leg_offsets(steepest: int) -> NDArray[np.intp]:
    """(LEG, slopes) where each row of a leg lies, from 2 * steepest columns left of the leg's end."""
    drift = 2 * np.arange(-steepest, steepest + 1)
    return np.rint(2 * steepest - np.outer(1 - (np.arange(LEG) + 0.5) / LEG, drift)).astype(np.intp)


def _leg_sums(evidence: Frame, steepest: int) -> NDArray[np.int16]:
    """(legs, slopes, columns) the evidence on the leg of each slope that ends at each column."""
    legs, width, pad = len(evidence) // LEG, evidence[0].size, 2 * steepest
    # With the same row of every leg laid end to end, a sideways shift of all of them is one slice.
    flat = np.zeros((LEG, legs * width + 2 * pad), np.uint8)
    flat[:, pad:-pad] = evidence.reshape(legs, LEG, width).swapaxes(0, 1).reshape(LEG, -1)
    shifted = as_strided(flat, (LEG, 2 * pad + 1, legs * width), (flat.strides[0], 1, 1))
    sums = np.add.reduce(shifted[np.arange(LEG)[:, None], _leg_offsets(steepest)], dtype=np.uint8)
    return np.ascontiguousarray(sums.reshape(-1, legs, width).swapaxes(0, 1), np.int16)


def _accumulate(sums: NDArray[np.int16], steepest: int, sharpest_turn: int) -> NDArray[np.int16]:
    """In place: from each leg's own evidence to that of the best route that ends with it."""
    _, slopes, width = sums.shape
    pad = 2 * steepest
    padded = np.zeros((slopes, width + 2 * pad), np.int16)
    best = padded[:, pad:-pad]
    # Row s of this view is `best` moved sideways by slope s, so that a leg's start lines up with its end.
    at_start = as_strided(padded[0, 2 * pad :], best.shape, (padded.strides[0] - 4, 2))
    neighbours = np.ones((3, 1), np.uint8)
    for before, total in pairwise(sums):
        for _ in range(sharpest_turn):
            before = np.maximum(before, cv2.dilate(before, neighbours) - _TURN_COST, out=best)
        total += at_start
    return sums


def _walk_back(
    totals: NDArray[np.int16], slope: int, column: int, steepest: int, sharpest_turn: int, width: int
) -> Floats:
    columns = [column]
    for leg in range(len(totals) - 2, -2, -1):
        column -= 2 * (slope - steepest)
        columns.append(column)
        if leg >= 0 and 2 * steepest <= column < width - 2 * steepest:  # outside the scan, go straight on
            came_from, most = slope, totals.item(leg, slope, column)
            for other in range(max(slope - sharpest_turn, 0), min(slope + sharpest_turn, 2 * steepest) + 1):
                if (total := totals.item(leg, other, column) - _TURN_COST * abs(other - slope)) > most:
                    came_from, most = other, total
            slope = came_from
    return np.array(columns[::-1], np.float64)


def _count_rivals(evidence: Frame, columns: Floats, pooling: int) -> int:
    rows, width = evidence.shape
    on_route = np.interp((np.arange(rows) + 0.5) / LEG, np.arange(len(columns)), columns)
    twice = np.concatenate([evidence, evidence], axis=1)
    parallels = as_strided(twice, (rows, width, width), (twice.strides[0], 1, 1))
    profile = parallels[np.arange(rows), np.rint(on_route).astype(np.intp) % width].sum(
        axis=0, dtype=np.int16
    )
    floor = profile.mean()
    strong = profile > floor + 0.6 * (profile[[-1, 0, 1]].max() - floor)
    return int(np.count_nonzero(strong[2:] > strong[1:-1])) - int(strong[-1])
