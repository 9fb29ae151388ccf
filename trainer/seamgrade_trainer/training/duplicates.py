"""Finding pictures that show the same thing, which must not straddle a validation split."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from seamgrade.arrays import Floats
from seamgrade.names import folded
from seamgrade_trainer.learning.examples import Indices

#: The correlation of two fingerprints above which they are of one specimen.
_ALIKE = 0.88
_ROWS, _COLUMNS = 8, 24
_BLOCK = 512


def fingerprint(patch: Floats) -> Floats:
    """The coarse folds of a straightened seam, as an array of length one."""
    small = cv2.resize(patch, (_COLUMNS + 1, _ROWS), interpolation=cv2.INTER_AREA)
    # Light, stitching and a print's stripes are alike in many specimens, and constant along or across.
    folds = np.diff(small, axis=1)
    folds = folds - folds.mean(axis=1, keepdims=True)
    folds = folds - folds.mean(axis=0)
    # A repeating print is a few strong frequencies, which must not outweigh the rest.
    spectrum = np.fft.rfft2(folds)
    folds = np.fft.irfft2(spectrum / (np.abs(spectrum) + 0.3 * np.abs(spectrum).mean() + 1e-9), folds.shape)
    unit: Floats = (folds / (np.linalg.norm(folds) + 1e-9)).astype(np.float32)
    return unit


def near_duplicates(fingerprints: Sequence[Floats]) -> Iterator[tuple[int, int]]:
    """Link each picture to the first earlier one that it resembles, mirrored, turned or as it is."""
    prints = np.array(fingerprints, np.float32).reshape(-1, _ROWS, _COLUMNS)
    flat = prints.reshape(len(prints), _ROWS * _COLUMNS)
    for start in range(0, len(prints), _BLOCK):
        block, earlier = prints[start : start + _BLOCK], flat[: start + _BLOCK]
        alike = np.zeros((len(block), len(earlier)), bool)
        for view in block, block[:, ::-1], block[:, :, ::-1], block[:, ::-1, ::-1]:
            alike |= np.abs(view.reshape(len(block), -1) @ earlier.T) > _ALIKE
        alike = np.tril(alike, start - 1)
        for row in np.flatnonzero(alike.any(axis=1)):
            yield int(alike[row].argmax()), start + int(row)


def same_names(names: Sequence[str | None]) -> Iterator[tuple[int, int]]:
    """Link each picture that names a specimen to the first that names it."""
    firsts: dict[str, int] = {}
    for row, name in enumerate(names):
        if name:
            yield firsts.setdefault(folded(name), row), row


def linked_groups(count: int, links: Iterable[tuple[int, int]]) -> Indices:
    """For each row, the first row that any chain of links joins it to."""
    parents = list(range(count))

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    for one, other in links:
        first, second = sorted((root(one), root(other)))
        parents[second] = first
    return np.array([root(row) for row in range(count)], np.intp)
