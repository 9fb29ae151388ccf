"""Finding the seam: quick searches first, then slower ones for faint, thick or buried thread."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from seamgrade.arrays import Floats, Frame
from seamgrade.vision.curves import Curve, curve_through, distance_px, sample_band
from seamgrade.vision.frames import Working
from seamgrade.vision.ridges import ridges
from seamgrade.vision.routes import Route, away_from, best_routes
from seamgrade.vision.scans import LEG, Scan, scan
from seamgrade.vision.stitching import Stitching, inspect_thread, weigh


class _Search(NamedTuple):
    #: Of the ridge, in units.
    reach: int
    fine: bool
    #: The clarity that settles the matter.
    settling: float


#: Weave and moire stay under 12; a soft crease, which only the wide reach sees well, can reach 25.
_QUICK = _Search(reach=2, fine=False, settling=16)
_SEARCHES = (
    _QUICK,
    _Search(reach=2, fine=True, settling=13),
    _Search(reach=1, fine=True, settling=16),
    _Search(reach=5, fine=False, settling=35),
)
#: A fainter line counts where the cloth is also marked along it, as needle holes do and a crease does not.
_FAINT_THREAD, _CLEAR_GATHERS, _SAME_LINE_UNITS = 10.0, 11.0, 6.0
GATHERS_REACH = 14
_GATHERS_UNITS = np.arange(-100, 101, dtype=np.float32)


def find_stitching(working: Working) -> Stitching | None:
    faint = []
    for search in _SEARCHES:
        found = []
        for thread, strained in _threads(working, search):
            if thread.clarity > search.settling and not strained:
                return thread
            found.append(thread)
        # A strained route may have caught only part of a seam that another direction follows whole.
        found.sort(key=lambda thread: thread.clarity)
        if found and found[-1].clarity > search.settling:
            return found[-1]
        faint += [thread for thread in found if thread.clarity > _FAINT_THREAD]
    gathers = max(_gathers(working), key=lambda found: found.clarity, default=None)
    if gathers is None or gathers.clarity < _CLEAR_GATHERS:
        return None
    near_px = _SAME_LINE_UNITS * working.unit_px
    confirmed = [thread for thread in faint if distance_px(thread.curve, gathers.curve) < near_px]
    return max(confirmed, key=lambda thread: thread.clarity, default=gathers)


def _threads(working: Working, search: _Search) -> Iterator[tuple[Stitching, bool]]:
    """The best line in each direction, and whether its route was strained."""
    reach, fine, settling = search
    for angle in _directions(working, quick=search is _QUICK):
        scanned = scan(working, angle, fine=fine)
        maps = [ridges(scanned.lanes, reach, bright) for bright in (False, True)]
        if found := _best_thread(working, scanned, maps, reach, fine):
            thread, route = found
            if route.contested and thread.clarity > _FAINT_THREAD:
                # Finely, since the straighter of two seams is found first, and is likely to be the better.
                other = _best_thread(working, scanned, [away_from(route, each) for each in maps], reach, True)
                thread = replace(thread, alone=not other or other[0].clarity < settling)
            yield thread, route.strained


def _best_thread(
    working: Working, scanned: Scan, maps: list[Frame], reach: int, fine: bool
) -> tuple[Stitching, Route] | None:
    # Rivals mean pinstripes or ribs, and grading one of those would pass a seam unseen.
    route = next((route for route in best_routes(maps, fine=fine) if route.rivals < 2), None)
    curve = route and _in_picture(working, scanned, route, reach)
    if route and curve and (thread := inspect_thread(working, curve, reach, bright=bool(route.source))):
        return thread, route
    return None


def _gathers(working: Working) -> Iterator[Stitching]:
    """Lines of crumpled cloth, for a seam so gathered that its thread is lost in the folds."""
    size, shrinking = working.pixels.shape[::-1], 1 / working.unit_px
    in_units = cv2.resize(working.pixels, None, fx=shrinking, fy=shrinking)
    corners = np.sqrt(np.maximum(cv2.cornerMinEigenVal(cv2.pyrDown(in_units), 3), 0))
    scaled = cv2.convertScaleAbs(corners, alpha=40 / (float(corners.mean()) + 1e-6))
    crumpling = Working(np.asarray(cv2.resize(scaled, size), np.uint8), working.unit_px)
    for angle in _directions(working):
        scanned = scan(crumpling, angle, fine=False)
        (route,) = best_routes([ridges(scanned.lanes, GATHERS_REACH, bright=True)], fine=False)
        if route.rivals < 2 and (curve := _in_picture(working, scanned, route, GATHERS_REACH)):
            band = sample_band(crumpling.pixels, curve, _GATHERS_UNITS * working.unit_px)
            yield weigh(curve, ridges(band, GATHERS_REACH, bright=True), GATHERS_REACH)


def _directions(working: Working, quick: bool = False) -> tuple[int, ...]:
    """A seam usually runs along the longer side. In a narrow picture only a plain one is sought across it."""
    height, width = working.pixels.shape
    angles = (0, 90, 45, 135) if width > height else (90, 0, 45, 135)
    return angles if quick or max(height, width) < 2.5 * min(height, width) else angles[:1]


def _in_picture(working: Working, scanned: Scan, route: Route, reach: int) -> Curve | None:
    """The part of the route that lies within the picture, unless that is too short to be a seam."""
    height, width = working.pixels.shape
    rows = np.arange((len(route.columns) - 1) * LEG + 1.0)
    columns = np.interp(rows, rows[::LEG], route.columns + reach)
    corners: Floats = scanned.to_picture[:, :2] @ np.array([columns, rows]) + scanned.to_picture[:, 2:]
    x, y = corners
    (inside,) = ((np.minimum(x, y) > -1) & (x < width) & (y < height)).nonzero()
    if len(inside) < 2 * LEG:
        return None
    curve = curve_through(corners[:, inside[0] : inside[-1] + 1])
    return curve if curve.length_px > min(height, width) / 2 else None
