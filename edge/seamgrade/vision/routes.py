"""The smooth route through a picture that gathers the most evidence of a line, by dynamic programming."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from seamgrade.arrays import Floats, Frame
from seamgrade.vision.scans import LEG

_Number = TypeVar("_Number", bound=np.generic)

#: So that a leg's evidence fits in a byte, and a bright speck cannot outweigh a faint seam.
_MOST_EVIDENCE = 255 // LEG
_TURN_COST = 10
#: Lines that are more units apart than this are different seams.
APART = 40


class Route(NamedTuple):
    #: Which of the evidence maps it follows.
    source: int
    #: (legs + 1,) its column at the start of each leg, and at the end of the last.
    columns: Floats
    #: How many lines beside it, anywhere in the scan, are nearly as strong.
    rivals: int
    #: Whether it slants as much as it may on more than one leg.
    strained: bool
    #: Whether most legs also have good evidence somewhere far from it, as a second seam would give.
    contested: bool


def best_routes(maps: list[Frame], *, fine: bool) -> Iterator[Route]:
    """The best route down each evidence map, the one that stands out most first. Coarse is 4x as quick."""
    pooling, steepest, sharpest_turn = (1, 9, 2) if fine else (2, 4, 1)
    pad = 2 * steepest
    evidence = _stack(maps, pooling, pad)
    sums, width = _leg_sums(evidence, steepest), evidence.shape[2]
    strongest = sums.max(axis=0).reshape(-1, len(maps), width)
    totals = _accumulate(np.ascontiguousarray(sums.swapaxes(0, 1), np.int16), steepest, sharpest_turn)
    ends = []
    for source in range(len(maps)):
        final = totals[-1, :, source * width + pad : (source + 1) * width - pad]
        _, most, _, (column, slope) = cv2.minMaxLoc(final)
        ends.append((cv2.mean(final)[0] - most, source, slope, column + pad))
    for _, source, slope, column in sorted(ends):
        own = totals[:, :, source * width : (source + 1) * width]
        columns = _walk_back(own, slope, column, sharpest_turn)
        contested = _is_contested(strongest, columns[1:], APART // pooling)
        yield Route(
            source,
            columns=(columns - (pad - 0.5)) * pooling - 0.5,
            rivals=_count_rivals(evidence[:, source], columns) if contested else 0,
            strained=bool(np.count_nonzero(np.abs(columns[1:] - columns[:-1]) == pad) > 1),
            contested=contested,
        )


def away_from(route: Route, found: Frame) -> Frame:
    """An evidence map without what lies near the route."""
    rows, columns = found.shape
    on_route = np.interp(np.arange(rows), np.arange(-0.5, rows, LEG), route.columns)
    return np.where(np.abs(np.arange(columns) - on_route[:, None]) > APART, found, 0)


def _stack(maps: list[Frame], pooling: int, pad: int) -> Frame:
    """(rows, maps, pad + columns + pad), each map in units of its own mean."""
    rows, columns = maps[0].shape
    evidence = np.zeros((rows, len(maps), columns // pooling + 2 * pad), np.uint8)
    for source, found in enumerate(maps):
        gain = 1 / (cv2.mean(found)[0] + 0.075)
        pooled = found if pooling == 1 else cv2.max(*cv2.split(found.reshape(rows, -1, 2)))
        scaled = cv2.convertScaleAbs(pooled, alpha=gain)
        evidence[:, source, pad:-pad] = cv2.threshold(scaled, _MOST_EVIDENCE, 0, cv2.THRESH_TRUNC)[1]
    return evidence


@cache
def _leg_offsets(steepest: int) -> NDArray[np.intp]:
    """(LEG, slopes) where each row of a leg lies, from 2 * steepest columns left of the leg's end."""
    drift = 2 * np.arange(-steepest, steepest + 1)
    return np.rint(2 * steepest - np.outer(1 - (np.arange(LEG) + 0.5) / LEG, drift)).astype(np.intp)


def _leg_sums(evidence: Frame, steepest: int) -> Frame:
    """(slopes, legs, columns) the evidence on the leg of each slope that ends at each column."""
    legs, width, pad = len(evidence) // LEG, evidence[0].size, 2 * steepest
    # With the same row of every leg laid end to end, a sideways shift of all of them is one slice.
    flat = np.zeros((LEG, legs * width + 2 * pad), np.uint8)
    flat[:, pad:-pad] = evidence.reshape(legs, LEG, width).swapaxes(0, 1).reshape(LEG, -1)
    shifted = _view(flat, (LEG, 2 * pad + 1, legs * width), (flat.shape[1], 1, 1))
    sums: Frame = np.add.reduce(shifted[np.arange(LEG)[:, None], _leg_offsets(steepest)], dtype=np.uint8)
    return sums.reshape(-1, legs, width)


def _accumulate(sums: NDArray[np.int16], steepest: int, sharpest_turn: int) -> NDArray[np.int16]:
    """In place: from each leg's own evidence to that of the best route that ends with it."""
    _, slopes, width = sums.shape
    pad = 2 * steepest
    padded = np.zeros(slopes * width + 2 * pad, np.int16)
    best = padded[pad:-pad].reshape(slopes, width)
    # Row s of this view is `best` moved sideways by slope s, so that a leg's start lines up with its end.
    at_start = _view(padded[2 * pad :], (slopes, width), (width - 2, 1))
    turned = np.zeros((slopes + 2, width), np.int16)
    below, level, above, cost = turned[:-2], turned[1:-1], turned[2:], np.int16(_TURN_COST)
    for before, total in pairwise(sums):
        for _ in range(sharpest_turn):
            np.subtract(before, cost, out=level)
            before = np.maximum(np.maximum(before, below, out=best), above, out=best)
        total += at_start
    return sums


def _walk_back(totals: NDArray[np.int16], slope: int, column: int, sharpest_turn: int) -> Floats:
    legs, slopes, width = totals.shape
    steepest, columns = slopes // 2, [column]
    for leg in range(legs - 2, -2, -1):
        column -= 2 * (slope - steepest)
        columns.append(column)
        if leg >= 0 and 2 * steepest <= column < width - 2 * steepest:  # outside the scan, go straight on
            came_from, most = slope, totals.item(leg, slope, column)
            for other in range(max(slope - sharpest_turn, 0), min(slope + sharpest_turn + 1, slopes)):
                if (total := totals.item(leg, other, column) - _TURN_COST * abs(other - slope)) > most:
                    came_from, most = other, total
            slope = came_from
    return np.array(columns[::-1], np.float64)


def _count_rivals(evidence: Frame, columns: Floats) -> int:
    """From the evidence along every parallel of the route."""
    rows, width = evidence.shape
    row = np.arange(rows)
    on_route = np.interp(row, np.arange(-0.5, rows, LEG), columns + 0.5).astype(np.intp) % width
    parallels = _view(np.concatenate([evidence, evidence], axis=1), (rows, width, width), (2 * width, 1, 1))
    profile = cv2.reduce(parallels[row, on_route], 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[0]
    floor = cv2.mean(profile)[0]
    strong = profile > floor + 0.6 * (max(profile[-1], profile[0], profile[1]) - floor)
    return int(np.count_nonzero(strong[2:] > strong[1:-1])) - int(strong[-1])


def _is_contested(strongest: Frame, columns: Floats, apart: int) -> bool:
    """From the (legs, maps, columns) evidence on the best leg that ends at each place."""
    either = strongest.max(axis=1)
    far = np.abs(np.arange(either.shape[1], dtype=np.int16) - columns.astype(np.int16)[:, None]) > apart
    elsewhere, anywhere = (either * far).max(axis=1), either.max(axis=1)
    return bool(2 * np.count_nonzero(elsewhere > 0.4 * anywhere) > len(columns))


def _view(array: NDArray[_Number], shape: tuple[int, ...], steps: tuple[int, ...]) -> NDArray[_Number]:
    """Overlapping windows on a contiguous array; unlike `as_strided`, this checks its bounds."""
    return np.ndarray(shape, array.dtype, array.data, strides=[step * array.itemsize for step in steps])
