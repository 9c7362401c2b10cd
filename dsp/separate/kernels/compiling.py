"""How kernels are compiled: once, with a word about the wait, into a cache on disk.

The cache watches only a kernel's own file. Delete `__pycache__` after editing code that another file's kernel inlines.
"""

import logging
from functools import cache

from numba import njit
from numba.core import event

kernel = njit(cache=True, nogil=True, error_model="numpy")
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
