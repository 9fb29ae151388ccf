"""Any ordered labels, to ranks."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seamgrade_trainer.learning.examples import Indices, distinct_integers

#: The learners hold a matrix of samples by classes, and one of classes by classes.
MAX_CLASSES = 1000
#: Fractions such as 3.5 are classes if there are no more than this many, and they recur or have few decimals.
_MAX_FRACTIONAL_CLASSES, _DECIMALS = 50, 2


def declared_order(y: Any) -> list[Any] | None:
    """The categories of an ordered pandas categorical, alone or as the one column of a frame."""
    dtype: Any = y.dtypes.iloc[0] if hasattr(y, "iloc") and y.shape[1:] == (1,) else getattr(y, "dtype", None)
    return list(dtype.categories) if getattr(dtype, "ordered", False) else None


def ranked(y: NDArray[Any], order: ArrayLike | None) -> tuple[NDArray[Any], Indices]:
    """The classes that occur, lowest first, and each label's place among them."""
    found, places = _distinct(y)
    if order is None and isinstance(found[0], str | bytes):
        order = _order_of_words(found.tolist())
    elif order is None:
        _check_not_continuous(found, len(y))
    if len(found) > MAX_CLASSES:
        raise ValueError(f"y has {len(found)} classes; the limit is {MAX_CLASSES}")
    if order is None:
        return found, places
    listed = np.asarray(order, object).tolist()
    if not isinstance(listed, list) or len(set(listed)) < len(listed):
        raise ValueError(f"classes must list each label once, lowest first, not {order!r}")
    if missing := [label for label in found.tolist() if label not in listed]:
        raise ValueError(f"y holds {missing[0]!r}, which is not in classes={listed!r}")
    ascending = np.argsort([listed.index(label) for label in found.tolist()])
    return found[ascending], np.argsort(ascending)[places]


def _distinct(y: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    if y.dtype.kind in "iuf" and y.min() >= 0 and y.max() < MAX_CLASSES:
        whole = y.astype(np.intp, copy=False)
        if y.dtype.kind != "f" or (whole == y).all():
            found, places = distinct_integers(whole)
            return found.astype(y.dtype), places
    try:
        distinct = np.unique(y)
    except TypeError as error:
        raise ValueError("Unknown label type: y mixes labels that cannot be compared") from error
    return distinct, np.searchsorted(distinct, y)


def _order_of_words(words: list[Any]) -> list[Any]:
    try:
        return sorted(words, key=float)
    except ValueError:
        if len(words) > 2:
            message = f"The labels are taken in alphabetical order, {words}; set classes= to give theirs."
            warnings.warn(message, UserWarning, stacklevel=5)
        return words


def _check_not_continuous(found: NDArray[Any], samples: int) -> None:
    if found.dtype.kind == "f" and (found % 1).any():
        typed_in = np.allclose(found, found.round(_DECIMALS), 0, 1e-6)
        if len(found) > _MAX_FRACTIONAL_CLASSES or not (typed_in or 2 * len(found) <= samples):
            raise ValueError(
                "Unknown label type: continuous. If these values are classes, list them in classes="
            )
