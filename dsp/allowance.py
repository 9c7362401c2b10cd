"""The cores and the memory that this process may use. A container's limits show only in its control group."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def cores() -> int:
    given = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    shares = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([given, *(math.ceil(quota / period) for quota, period in shares)])


def memory_bytes() -> int:
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(limit for (limit,) in limits)])


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files, for this process's group and each above it. Version 2 names no controller."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            # Under version 1 a container is told the host's path to its group, but finds the group at the root.
            for group in (own := Path(path.lstrip("/")), *own.parents):
                found = [_GROUPS / controller / group / file for file in files]
                words = [word for file in found if file.exists() for word in file.read_text().split()]
                if words and words[0].isdecimal():  # No limit reads "max" or -1.
                    yield [int(word) for word in words]
