"""Tuning the allocator, for a process that does nothing but separate."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -2, -3, -4, -8
_USUAL_TRIM_BYTES, _USUAL_MOST_MAPPINGS = 2**17, 2**16
_SPARE_BYTES, _LARGEST_REUSED_BYTES, _HUGE_SPARE_BYTES = 2**26, 2**25, 2**28

_glibc: ctypes.CDLL | None = None


def keep_freed_memory() -> None:
    """glibc would hand each block's arrays back to the system and fault them in again, a tenth of a job's time.

    Call it before starting threads: only the main arena can hold a block of more than 64 MB.
    """
    global _glibc
    if platform.libc_ver()[0] == "glibc":
        _glibc = ctypes.CDLL(None)
        _glibc.mallopt(_M_TOP_PAD, _SPARE_BYTES)
        _glibc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED_BYTES)
        _glibc.mallopt(_M_ARENA_MAX, 1)


@contextmanager
def keeping_huge_blocks() -> Iterator[None]:
    """After `keep_freed_memory`, reuse blocks of any size for a while, and then give back all that is free."""
    if _glibc:
        _glibc.mallopt(_M_MMAP_MAX, 0)
        _glibc.mallopt(_M_TRIM_THRESHOLD, _HUGE_SPARE_BYTES)
    try:
        yield
    finally:
        if _glibc:
            _glibc.mallopt(_M_MMAP_MAX, _USUAL_MOST_MAPPINGS)
            _glibc.mallopt(_M_TRIM_THRESHOLD, _USUAL_TRIM_BYTES)
            _glibc.malloc_trim(0)
