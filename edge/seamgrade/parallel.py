"""Doing the same to many pictures on every core."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def map_on_cores(function: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
    """Like `map`, working only a little ahead of the caller."""
    cores = os.cpu_count() or 1
    pending: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(cores) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 4 * cores:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
