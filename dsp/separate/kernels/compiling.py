"""How kernels are compiled: once, with a word about the wait, into a cache on disk if one can be written."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import config, njit
from numba.core import caching, event

# numba watches only a kernel's own file, and would miss a change in what the kernel inlines from the others.
_SOURCES = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).hexdigest()[:12]


class _ReadOnlyLocator:
    """The last resort. In a read-only image, it finds what was compiled when the image was built."""

    @staticmethod
    def from_function(function: Callable[..., Any], file: str) -> Any:
        chosen = config.CACHE_DIR  # type: ignore[attr-defined]
        return (caching.UserProvidedCacheLocator if chosen else caching.InTreeCacheLocator)(function, file)


class _CacheFiles(caching.CompileResultCacheImpl):
    _locator_classes: Any = (*caching.CompileResultCacheImpl._locator_classes, _ReadOnlyLocator)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return super().get_filename_base(f"{fullname}-{_SOURCES}", abiflags)


class _Cache(caching.FunctionCache):
    """A cache that cannot be read or written costs time, and never the job."""

    _impl_class = _CacheFiles

    def _guard_against_spurious_io_errors(self) -> Any:
        return suppress(OSError)


def kernel(function: Callable[..., Any]) -> Any:
    compiled: Any = njit(nogil=True, error_model="numpy")(function)
    compiled._cache = _Cache(function)
    return compiled


# Compiled into the kernels that call it.
inlined = njit(  # type: ignore[call-overload]
    forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True
)


class _Announcer(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith(__package__):
            _announce()

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def _announce() -> None:
    logging.getLogger(__package__).warning("Compiling for this processor. Later runs will start at once.")


event.register("numba:compile", _Announcer())
