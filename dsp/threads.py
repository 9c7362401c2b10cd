"""How many threads one job may use, and whether a second job fits beside it."""

import os

from dsp import allowance

# Peaks with room to spare, for the service's other parts, for any job, and for each block that a job has in hand.
_SERVICE_BYTES, _JOB_BYTES, _THREAD_BYTES = 350 * 2**20, 300 * 2**20, 150 * 2**20
_SHORT_JOB_BYTES = 600 * 2**20


def thread_count() -> int:
    """`OMP_NUM_THREADS`, which numpy's BLAS follows too, or else as many as the cores and the memory allow."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(asked) if asked.isdecimal() else min(allowance.cores(), _room_for_threads() // _THREAD_BYTES), 1)


def has_room_for_a_short_job() -> bool:
    return _room_for_threads() - thread_count() * _THREAD_BYTES >= _SHORT_JOB_BYTES


def _room_for_threads() -> int:
    return allowance.memory_bytes() - _SERVICE_BYTES - _JOB_BYTES
