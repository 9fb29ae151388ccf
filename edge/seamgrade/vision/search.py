"""Finding the seam: quick searches first, then slower ones for faint, thick or buried thread."""

from collections.abc import Iterator
from functools import cache, partial

import cv2
import numpy as np

from seamgrade.arrays import Floats, Frame
from seamgrade.vision.curves import Curve, curve_through, distance_px, sample_band
from seamgrade.vision.ridges import ridges
from seamgrade.vision.routes import LEG, Route, Scan, best_routes, scan
from seamgrade.vision.stitching import Stitching, inspect_thread, weigh

#: The ridge's reach in pixels, whether to search finely, and the clarity that settles the matter.
#: Weave and moire stay under 11; a crease, which only the wide reach sees well, can reach 21.
_SEARCHES = ((2, False, 16.0), (2, True, 13.0), (5, False, 24.0))
#: A fainter line counts where the cloth is also marked along it, as needle holes do and a crease does not.
_FAINT_THREAD, _CLEAR_GATHERS, _SAME_LINE_PX = 10.0, 11.0, 6.0
GATHERS_REACH_PX = 14
_GATHERS_OFFSETS = np.arange(-100, 101, dtype=np.float32)


def find_stitching(picture: Frame) -> Stitching | None:
    faint = []
    for thread, settling in _threads(picture):
        if thread.clarity > settling:
            return thread
        if thread.clarity > _FAINT_THREAD:
            faint.append(thread)
    gathers = _find_gathers(picture)
    if gathers is None or gathers.clarity < _CLEAR_GATHERS:
        return None
    confirmed = [thread for thread in faint if distance_px(thread.curve, gathers.curve) < _SAME_LINE_PX]
    return max(confirmed, key=lambda thread: thread.clarity, default=gathers)


def _find_gathers(picture: Frame) -> Stitching | None:
    """A line of crumpled cloth, for a seam so gathered that its thread is lost in the folds."""
    corners = np.sqrt(np.maximum(cv2.cornerMinEigenVal(cv2.pyrDown(picture), 3), 0))
    scaled = cv2.convertScaleAbs(corners, alpha=40 / (float(corners.mean()) + 1e-6))
    crumpling = np.asarray(cv2.resize(scaled, picture.shape[::-1]), np.uint8)
    found = []
    for angle in _directions(picture):
        scanned = scan(crumpling, angle)
        (route,) = best_routes([ridges(scanned.lanes, GATHERS_REACH_PX, bright=True)], fine=False)
        if curve := _in_picture(picture, scanned, route, GATHERS_REACH_PX):
            band = sample_band(crumpling, curve, _GATHERS_OFFSETS)
            found.append(weigh(curve, ridges(band, GATHERS_REACH_PX, bright=True), GATHERS_REACH_PX))
    return max(found, key=lambda gathers: gathers.clarity, default=None)


def _directions(picture: Frame) -> tuple[int, ...]:
    """A seam usually runs along the longer side."""
    return (0, 90, 45, 135) if picture.shape[1] > picture.shape[0] else (90, 0, 45, 135)


def _threads(picture: Frame) -> Iterator[tuple[Stitching, float]]:
    scan_at = cache(partial(scan, picture))
    for reach_px, fine, settling in _SEARCHES:
        for angle in _directions(picture):
            scanned = scan_at(angle)
            maps = [ridges(scanned.lanes, reach_px, bright) for bright in (False, True)]
            for route in best_routes(maps, fine=fine):
                if route.rivals > 1:  # Pinstripes or ribs: grading one of them would pass a seam unseen.
                    continue
                if curve := _in_picture(picture, scanned, route, reach_px):
                    yield inspect_thread(picture, curve, reach_px, bright=bool(route.source)), settling
                break


def _in_picture(picture: Frame, scanned: Scan, route: Route, reach_px: int) -> Curve | None:
    """The part of the route that lies within the picture, unless that is too short to be a seam."""
    rows = np.arange((len(route.columns) - 1) * LEG + 1)
    columns = np.interp(rows, rows[::LEG], route.columns) + reach_px
    corners: Floats = scanned.to_picture[:, :2] @ np.array([columns, rows]) + scanned.to_picture[:, 2:]
    x, y = corners
    inside = np.flatnonzero((np.minimum(x, y) > -1) & (x < picture.shape[1]) & (y < picture.shape[0]))
    if len(inside) < 2 * LEG:
        return None
    curve = curve_through(corners[:, inside[0] : inside[-1] + 1])
    return curve if curve.length_px > min(picture.shape) / 2 else None
