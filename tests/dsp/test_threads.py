"""Limits as the kernel shows them, in a made-up tree. tests/deployment/test_hosts.py has real ones."""

import os

import pytest

from dsp import allowance
from dsp.threads import has_room_for_a_short_job, thread_count

GB = 2**30
VERSION_1 = "4:memory:/docker/abc\n3:cpuset:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/\n"


@pytest.fixture
def limit(tmp_path, monkeypatch):
    """On a host with 32 cores and 64 GB."""
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(32))
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 2**24, "SC_PAGE_SIZE": 4096}.get)
    monkeypatch.setattr(allowance, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(allowance, "_GROUPS", tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(str(text))

    return write


@pytest.mark.parametrize(
    ("files", "cores", "gigabytes"),
    [
        ({}, 32, 64),
        ({"cgroup": "0::/\n", "cpu.max": "max 100000\n", "memory.max": "max\n"}, 32, 64),
        ({"cgroup": "0::/\n", "cpu.max": "150000 100000\n", "memory.max": GB}, 2, 1),
        ({"cgroup": "0::/a/b:c\n", "a/cpu.max": "300 100", "a/b:c/cpu.max": "500 100", "a/b:c/memory.max": GB}, 3, 1),
        ({"cgroup": VERSION_1, "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, 32, 64),
        ({"cgroup": VERSION_1, "cpu/cpu.cfs_quota_us": 50, "cpu/cpu.cfs_period_us": 100}, 1, 64),
        ({"cgroup": VERSION_1, "memory/memory.limit_in_bytes": 9223372036854771712}, 32, 64),
        ({"cgroup": VERSION_1, "memory/docker/memory.limit_in_bytes": 2 * GB}, 32, 2),
    ],
)
def test_the_tightest_limit_counts(limit, files, cores, gigabytes):
    limit(files)
    assert (allowance.cores(), allowance.memory_bytes()) == (cores, gigabytes * GB)


@pytest.mark.parametrize(("gigabytes", "threads", "beside"), [(0.5, 1, False), (1, 2, False), (8, 32, True)])
def test_a_job_takes_no_more_threads_than_the_memory_holds(limit, gigabytes, threads, beside):
    limit({"cgroup": "0::/\n", "memory.max": int(gigabytes * GB)})
    assert (thread_count(), has_room_for_a_short_job()) == (threads, beside)


def test_the_operators_number_of_threads_wins(limit, monkeypatch):
    limit({"cgroup": "0::/\n", "memory.max": 2 * GB, "cpu.max": "100 100"})
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert thread_count() == 3
