"""Tuning the allocator, for a process that does nothing but separate."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -2, -3, -8
_SPARE_BYTES, _LARGEST_REUSED_BYTES, _HUGE_SPARE_BYTES = 2**26, 2**25, 6 * 2**26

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
    """After `keep_freed_memory`, keep room for blocks of 100 MB or so for a while, then give back all that is free.

    Blocks that do not fit are still mapped. Forbidding that lets the heap's holes grow to a gigabyte.
    """
    if _glibc:
        _glibc.mallopt(_M_TOP_PAD, _HUGE_SPARE_BYTES)
    try:
        yield
    finally:
        if _glibc:
            _glibc.mallopt(_M_TOP_PAD, _SPARE_BYTES)
            _glibc.malloc_trim(0)
