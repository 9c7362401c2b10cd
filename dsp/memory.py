"""Tuning the allocator, for a process that does nothing but separate or transcribe."""

import ctypes
import platform

_M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -2, -3, -8
_SPARE_BYTES, _LARGEST_REUSED_BYTES = 2**26, 2**25
HUGE_SPARE_BYTES = 6 * 2**26
"""Room for blocks of 100 MB or so. Those that do not fit are still mapped: forbidding that lets holes grow to 1 GB."""

_glibc: ctypes.CDLL | None = None


def keep_freed_memory(spare_bytes: int = _SPARE_BYTES) -> None:
    """glibc would hand each block's arrays back to the system and fault them in again, a tenth of a job's time.

    Call it before starting threads: only the main arena can hold a block of more than 64 MB.
    """
    global _glibc
    if platform.libc_ver()[0] == "glibc":
        _glibc = ctypes.CDLL(None)
        _glibc.mallopt(_M_TOP_PAD, spare_bytes)
        _glibc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED_BYTES)
        _glibc.mallopt(_M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """Give back what `keep_freed_memory` has kept so far, because another process needs it."""
    if _glibc:
        _glibc.malloc_trim(0)
