"""Keeping frames as PNG files, so that they are later graded exactly as the camera gave them."""

import os
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from seamgrade.arrays import Frame
from seamgrade.errors import SeamgradeError
from seamgrade.files import read_limited, write_whole
from seamgrade.pictures import MAX_PICTURE_MB


def write_frames(folder: Path, number: int, frames: Sequence[Frame]) -> list[str]:
    """Ratings attach to a picture by its name, so no name is given twice, here or on another station."""
    folder.mkdir(parents=True, exist_ok=True)
    stem = f"{number:04}-{os.urandom(4).hex()}"
    names = [f"{stem}.png", f"{stem}-b.png"][: len(frames)]
    for name, frame in zip(names, frames, strict=True):
        write_whole(folder / name, cv2.imencode(".png", frame)[1].tobytes())
    return names


def read_frame(path: Path) -> Frame:
    """At the size it was taken: `read_picture` would reduce a large one."""
    content = np.frombuffer(read_limited(path, MAX_PICTURE_MB), np.uint8)
    if not content.size or (frame := cv2.imdecode(content, cv2.IMREAD_GRAYSCALE)) is None:
        raise SeamgradeError(f"{path}: damaged")
    return np.asarray(frame, np.uint8)
