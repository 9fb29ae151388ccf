"""The array conventions of the grading path."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

#: uint8, either grey (height, width) or BGR (height, width, 3).
Frame: TypeAlias = NDArray[np.uint8]
Floats: TypeAlias = NDArray[np.floating[Any]]
