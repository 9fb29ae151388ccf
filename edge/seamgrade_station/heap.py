"""Keeping glibc from holding on to memory that a station has finished with."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_OPTIONS = {
    # Otherwise each thread keeps a heap of its own.
    _ARENA_MAX: 1,
    # Frames that waited for the disk go back to the system, and leave no holes in the heap.
    _MMAP_THRESHOLD: 600_000,
    # Grading's smaller arrays stay at hand for the next seam.
    _TRIM_THRESHOLD: 2_000_000,
}


def keep_heap_small() -> None:
    """Call before any thread starts, and again to give back what starting up has left."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        for option, value in _OPTIONS.items():
            libc.mallopt(option, value)
        libc.malloc_trim(0)
