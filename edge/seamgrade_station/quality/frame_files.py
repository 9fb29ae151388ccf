"""Keeping frames as PNG files, so that they are later graded exactly as the camera gave them."""

import os
from collections.abc import Sequence
from pathlib import Path

import cv2

from seamgrade.arrays import Frame
from seamgrade.files import write_whole


def write_frames(folder: Path, number: int, frames: Sequence[Frame]) -> list[str]:
    """Ratings attach to a picture by its name, so no name is given twice, here or on another station."""
    folder.mkdir(parents=True, exist_ok=True)
    stem = f"{number:04}-{os.urandom(4).hex()}"
    names = [f"{stem}.png", f"{stem}-b.png"][: len(frames)]
    for name, frame in zip(names, frames, strict=True):
        write_whole(folder / name, cv2.imencode(".png", frame)[1].tobytes())
    return names
