"""Picture files to grey frames. Training and grading both read through here."""

from pathlib import Path

import cv2
import numpy as np

from seamgrade.arrays import Frame
from seamgrade.errors import SeamgradeError


class PictureError(SeamgradeError):
    """A file that is not a whole picture."""


def read_picture(path: str | Path) -> Frame:
    try:
        content = np.fromfile(path, np.uint8)
    except OSError as error:
        raise PictureError(f"{path}: {error.strerror}") from error
    frame = cv2.imdecode(content, cv2.IMREAD_GRAYSCALE) if content.size else None
    if frame is None:
        raise PictureError(f"{path}: not a whole picture")
    return np.asarray(frame, np.uint8)


def list_pictures(folder: Path) -> list[Path]:
    """The pictures in a folder and below it, in order of name."""
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in {".jpg", ".jpeg", ".png"})
