"""What the living workers mean for a job."""

from collections import deque

import pytest
from sqlalchemy import insert

from dsp import models
from dsp.errors import InputError
from jobs import attempts, tables, workers
from jobs.database import clock
from jobs.errors import Fault


def add_process(backend, pid, role, transcribes=None, seconds=60):
    values = {"host": "elsewhere", "pid": pid, "role": role, "transcribes": transcribes}
    with backend.engine.begin() as connection:
        connection.execute(insert(tables.processes).values(alive_until=clock() + seconds, **values))


def test_a_job_waits_for_a_worker_then_for_its_warm_up_then_for_its_turn(backend):
    seen = []
    for pid, (role, seconds) in enumerate([("sweeper", 60), ("worker", -1), ("warming", 60), ("worker", 60)]):
        add_process(backend, pid, role, seconds=seconds)
        seen.append(workers.waiting_for(backend.engine))
    assert seen == ["worker", "worker", "warm_up", "turn"]


def test_living_workers_decide_on_transcription_and_else_our_own_installation(backend, monkeypatch):
    monkeypatch.setattr(models, "find_spec", lambda name: None)
    add_process(backend, 1, "sweeper", True)
    add_process(backend, 2, "worker", True, seconds=-1)
    with pytest.raises(InputError, match="--extra transcribe"):
        workers.require_transcription(backend.engine)
    add_process(backend, 3, "worker", False)
    with pytest.raises(InputError, match="no worker can"):
        workers.require_transcription(backend.engine)
    add_process(backend, 4, "warming", True)
    workers.require_transcription(backend.engine)


def test_a_job_that_crashed_here_is_left_to_workers_that_are_yet_to_try_it(backend, add_job):
    heavy, light = add_job(), add_job()
    for pid, role in enumerate(["worker", "worker", "warming", "sweeper"]):
        add_process(backend, pid, role)
    crash = Fault("crashed", "no memory")

    attempts.retry(backend, attempts.claim(backend), crash)
    assert attempts.claim(backend, crashed_here=deque([heavy])).id == light
    assert attempts.claim(backend, crashed_here=deque([heavy])) is None

    attempts.retry(backend, attempts.claim(backend), crash)
    assert attempts.claim(backend, crashed_here=deque([heavy])).id == heavy
