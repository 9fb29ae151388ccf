"""The band of cloth around a seam, resampled so that the seam runs straight along its middle."""

from typing import NamedTuple

from seamgrade.arrays import Floats

ROWS, COLUMNS = 32, 160


class Straightened(NamedTuple):
    #: (ROWS, COLUMNS) float32 shading, the seam between the middle rows.
    patch: Floats
    #: (1, COLUMNS) float32 sideways position of the seam, in columns.
    path: Floats
