"""All that can be said of a frame without a model."""

from dataclasses import dataclass

import cv2
import numpy as np

from seamgrade.arrays import Floats, Frame
from seamgrade.errors import FrameError
from seamgrade.vision.straighten import COLUMNS, ROWS, Straightened


@dataclass(frozen=True, eq=False)
class View:
    """A seam that was seen well enough to measure."""

    #: (COLUMNS, 2) x and y of the seam, as fractions of the frame's width and height.
    points: Floats
    straightened: Straightened
    #: What the cloth and picture are like, whatever the pucker.
    traits: Floats

    def place(self, column: int) -> tuple[float, float]:
        x, y = self.points[column].tolist()
        return x, y


@dataclass(frozen=True, eq=False)
class Observation:
    """Either a view of the seam, or the reason why there is none."""

    view: View | None = None
    reason: str | None = None


def observe(frame: Frame, frame_b: Frame | None = None) -> Observation:
    if frame.dtype != np.uint8:
        raise FrameError(f"a frame must be uint8, not {frame.dtype}")
    greys = [
        f if f.ndim == 2 else cv2.cvtColor(f, cv2.COLOR_BGR2GRAY) for f in (frame, frame_b) if f is not None
    ]
    if not 12 < greys[0].mean() < 245:
        return Observation(reason="exposure")
    best = None
    for turned in (False, True):
        small = cv2.resize(greys[0].T if turned else greys[0], (320, 240), interpolation=cv2.INTER_AREA)
        ridge = cv2.blur(cv2.absdiff(small, cv2.medianBlur(small, 9)).astype(np.float32), (41, 1))
        rows = ridge[30:-30].argmax(axis=0) + 30
        strength = float(np.median(ridge[30:-30].max(axis=0)) / (np.median(ridge) + 0.3))
        if best is None or strength > best[0]:
            best = strength, turned, rows
    assert best is not None
    strength, turned, rows = best
    if strength < 2.5:
        return Observation(reason="no_seam")
    u = np.linspace(0.1, 0.9, COLUMNS)
    v = (np.polyval(np.polyfit(np.linspace(0, 1, 320)[40:-40], rows[40:-40], 2), u) + 0.5) / 240
    logs = []
    for grey in greys:
        image = cv2.blur(grey.T if turned else grey, (5, 5))
        height, width = image.shape
        y = v * height + np.linspace(-0.07, 0.07, ROWS)[:, None] * width
        x = np.broadcast_to(u * width, y.shape)
        logs.append(np.log(cv2.remap(image, x.astype("f4"), y.astype("f4"), 1, borderMode=1) + np.float32(2)))
    patch = logs[0] - logs[1] if len(logs) == 2 else logs[0]
    points = np.stack([v, u] if turned else [u, v], axis=1)
    path = (v * COLUMNS).astype(np.float32)[None]
    return Observation(View(points, Straightened(patch, path), np.array([logs[0].mean()])))
