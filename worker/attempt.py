"""One attempt at one job, from its claim to its end."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import tenacity
from sqlalchemy import Row

from dsp.errors import CodedError, InputError
from jobs import accounts, attempts, endings, folders, holdings, people, results, urls
from jobs.backend import Backend
from jobs.database import is_outage
from jobs.errors import Fault, LeaseLost, Refusal, storage_fault
from jobs.inputs import inputs_of
from jobs.scratch import ScratchFolder
from jobs.storage import attempt_folder
from worker.child_process import ChildProcess
from worker.steps import FETCHED, OUT, Work
from worker.stopping import Stopping

_RENEW_SECONDS = 0.4  # Also how soon progress shows and a cancel is noticed.
_FETCHING_SHARE = 0.2
_SLOWEST_BYTES_PER_SECOND = 100_000  # Or else a server that sends drop by drop would hold a worker for ever.

_T = TypeVar("_T")

log = logging.getLogger(__name__)


class _Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds, self.ends_at = seconds, time.monotonic() + seconds
        self._latest = self.ends_at + seconds

    @property
    def overdue_seconds(self) -> float:
        return time.monotonic() - self.ends_at

    def put_off(self, seconds: float) -> None:
        """At most until the time has been given twice."""
        self.ends_at = min(self.ends_at + seconds, self._latest)

    def check(self) -> None:
        if self.overdue_seconds > 0:
            raise InputError("time_limit", f"the job ran past its time limit of {self._seconds:.0f} s")


def run(backend: Backend, job: Row, child: ChildProcess) -> None:
    """If even the outcome cannot be written, this raises, and the lease runs out by itself."""
    log.info("job started", extra={"job_id": job.id, "attempt": job.attempt})
    try:
        with closing(ScratchFolder(backend.storage.scratch)) as scratch:
            _Attempt(backend, job, child, scratch.path).run()
    except LeaseLost:
        log.info("attempt dropped: the job was canceled, deleted or taken over", extra={"job_id": job.id})
    except Stopping:
        attempts.hand_back(backend, job)
    except (Fault, OSError) as error:
        fault = storage_fault(error) if isinstance(error, OSError) else error
        # Storage needs time to come back or be cleared; nothing else gains from a pause.
        pause = backend.settings.lease_seconds * 4**job.failures if fault.code.startswith("storage") else 0
        _patiently(backend, attempts.retry, backend, job, fault, pause_seconds=pause)
    except CodedError as error:
        _patiently(backend, endings.fail, backend, endings.held(job), error)
    except Exception as error:
        if is_outage(error):
            raise
        log.exception("the attempt met a fault", extra={"job_id": job.id})
        fault = Fault("internal_error", "the job met a fault of ours, which the server's log describes")
        attempts.retry(backend, job, fault)


class _Attempt:
    def __init__(self, backend: Backend, job: Row, child: ChildProcess, scratch: Path) -> None:
        self._backend, self._job, self._child, self._scratch = backend, job, child, scratch
        self._renewed_at = time.monotonic()
        self._share = (0.0, 1.0)  # Of the job's progress, which the child's present step covers.

    def run(self) -> None:
        self._child.progress = ("starting", 0.0)
        if self._job.addresses:
            self._share = (0.0, _FETCHING_SHARE)
            self._fetch()
            self._child.progress, self._share = ("starting", 0.0), (_FETCHING_SHARE, 1.0)
        backend, job = self._backend, self._job
        earlier = _patiently(backend, results.earlier, backend.engine, job.id)
        deadline = _Deadline(backend.settings.time_limit(job.duration))
        work = Work(holdings.input_folder(job), inputs_of(job), job.options, earlier, deadline.ends_at)
        check_time = self._sparing_transcription(deadline)
        if job.edits is None:
            known = _patiently(backend, people.listed, backend.engine, job.owner)
            result = self._call(check_time, "separate", work, [(one.id, one.name, one.model) for one in known])
        else:
            result = self._call(check_time, "edit", work, job.edits)
        sizes = _sizes(self._scratch / OUT)
        with self._stored(OUT, attempt_folder(job.id, job.attempt), deadline):
            _patiently(backend, endings.succeed, backend, job, result, sizes)

    def _sparing_transcription(self, deadline: _Deadline) -> Callable[[], None]:
        """The child stops its recogniser at the limit. The stages after it get back the time that it took."""
        checked_at = time.monotonic()

        def check() -> None:
            nonlocal checked_at
            before, checked_at = checked_at, time.monotonic()
            if self._child.progress[0] == "transcribing":
                deadline.put_off(checked_at - before)
            deadline.check()

        return check

    def _fetch(self) -> None:
        backend, job = self._backend, self._job
        deadline = _Deadline(backend.settings.time_limit_seconds)

        def check_pace() -> None:
            if deadline.overdue_seconds > 0:
                received = sum(_sizes(self._scratch / FETCHED).values())
                if deadline.overdue_seconds > received / _SLOWEST_BYTES_PER_SECOND:
                    slowest = f"{_SLOWEST_BYTES_PER_SECOND:,} bytes a second"
                    raise Refusal(
                        "fetch_failed", f"the other server sent less than {slowest}; upload the files instead"
                    )

        work = Work(holdings.input_folder(job), inputs_of(job), job.options)
        for address in filter(None, job.addresses):  # A grant may have been taken back since.
            _patiently(backend, urls.check, backend, job.owner, address)
        stored_bytes = _patiently(backend, accounts.get, backend.engine, job.owner).stored_bytes
        inputs, seconds = self._call(check_pace, "fetch", work, stored_bytes)
        storing = _Deadline(backend.settings.time_limit(seconds))
        with self._stored(FETCHED, holdings.fetched_folder(job.id, job.attempt), storing):
            self._job = _patiently(backend, attempts.keep_fetched, backend, job, inputs, seconds)

    @contextmanager
    def _stored(self, kind: str, folder: str, deadline: _Deadline) -> Iterator[None]:
        """The block must give the folder to the job."""
        self._child.progress = ("storing", self._child.progress[1])
        _patiently(self._backend, folders.reserve, self._backend, folder, sum(_sizes(self._scratch / kind).values()))
        with folders.removed_on_error(self._backend, folder):
            self._call(deadline.check, "store", kind, folder)
            yield

    def _call(self, check_time: Callable[[], None], step: str, *arguments: Any) -> Any:
        def tick() -> None:
            check_time()
            self._keep_lease()

        return self._child.call(tick, step, self._job.id, self._scratch, *arguments)

    def _keep_lease(self) -> None:
        if time.monotonic() - self._renewed_at < _RENEW_SECONDS:
            return
        (stage, done), (start, end) = self._child.progress, self._share
        try:
            attempts.renew(self._backend, self._job, stage, start + done * (end - start))
        except Exception as error:
            if not is_outage(error):
                raise
            log.warning("the lease was not renewed, and the work goes on: %s", error, extra={"job_id": self._job.id})
        self._renewed_at = time.monotonic()


def _patiently(backend: Backend, call: Callable[..., _T], *arguments: Any, **keywords: Any) -> _T:
    """Waiting out a restart of the database is cheaper than doing the job again."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_outage),
        wait=tenacity.wait_fixed(0.5),
        stop=tenacity.stop_after_delay(backend.settings.lease_seconds),
        reraise=True,
    )
    return retrying(call, *arguments, **keywords)


def _sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in sorted(folder.glob("*"))}
