"""One file on the Hugging Face hub, fixed by its revision and hash, and kept where the hub's own client would keep it.

That client cannot tell a slow link from a stalled one, since it reads 10 MB at a time, and it checks no hash.
"""

import fcntl
import functools
import glob
import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from huggingface_hub import constants as hub

_SILENCE_S = 10.0
_SLOWEST_BYTES_PER_S = 4000  # Less than a telephone modem's, so only a server that sends drop by drop falls below it.
# After a try that brought nothing. So a closed network is seldom waited for, and one that was only off is soon asked.
_PAUSE_PER_WASTED_S, _LONGEST_PAUSE_S = 3600, 24 * 3600


def cached_copies(repository: str, file: str) -> list[Path]:
    """Of any revision. By the cache's documented layout: importing the client's own look-up takes 0.2 s."""
    return sorted(_cache_folder(repository).glob(f"snapshots/*/{glob.escape(file)}"))


def sha256(path: Path) -> str:
    return _sha256(path, path.stat().st_mtime_ns)


@dataclass(frozen=True)
class PinnedFile:
    repository: str
    file: str
    revision: str
    size: int
    sha256: str

    def find(self) -> Path | None:
        copies = cached_copies(self.repository, self.file)
        return next((path for path in copies if path.is_file() and sha256(path) == self.sha256), None)

    def fetch(self, on_start: Callable[[], None], *, insist: bool) -> None:
        """Go on for as long as bytes come, from where an earlier try ended. Raises whatever ends that.

        Without `insist`, a failure starts a pause in which this does nothing.
        """
        folder = _cache_folder(self.repository)
        folder.mkdir(parents=True, exist_ok=True)
        partial, pause = folder / f"{self.sha256}.incomplete", folder / "pause"
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # A service's parts all start at once.
            if self.find() or (not insist and _lasts(pause)):
                return
            on_start()
            with partial.open("ab") as received:
                self._receive_all(received, None if insist else pause)
            if sha256(partial) != self.sha256:
                partial.unlink()
                _start(pause, _LONGEST_PAUSE_S)
                raise ValueError("the hub sent another file than the pinned one")
            place = folder / "snapshots" / self.revision / self.file
            place.parent.mkdir(parents=True, exist_ok=True)
            partial.replace(place)

    def _receive_all(self, received: BinaryIO, pause: Path | None) -> None:
        from huggingface_hub import get_session, get_token, hf_hub_url

        session, token = get_session(), get_token()
        url = hf_hub_url(self.repository, self.file, revision=self.revision)
        headers = {"Accept-Encoding": "identity"} | ({"Authorization": f"Bearer {token}"} if token else {})
        while (had := received.tell()) < self.size:
            started = time.monotonic()
            try:
                rest = {"Range": f"bytes={had}-"} if had else {}
                request = session.build_request("GET", url, headers=headers | rest, timeout=_SILENCE_S)
                # The hub redirects to a second server. Whoever insists waits as long as the client does.
                with closing(_answer(session, request, 2 * _SILENCE_S if pause else None)) as answer:
                    if answer.is_error:
                        raise ConnectionError(f"the hub answered {answer.status_code}")
                    if answer.status_code != 206:
                        received.truncate(received.seek(0))
                    self._copy(answer.iter_bytes(), received)
                return
            except Exception:  # The hub's client has changed its HTTP library twice, and with it the errors.
                spent_s = time.monotonic() - started
                if received.tell() - had <= spent_s * _SLOWEST_BYTES_PER_S:
                    if pause:
                        _start(pause, min(spent_s * _PAUSE_PER_WASTED_S, _LONGEST_PAUSE_S))
                    raise

    def _copy(self, chunks: Iterator[bytes], received: BinaryIO) -> None:
        due = time.monotonic() + _SILENCE_S
        for chunk in chunks:
            received.write(chunk)
            if received.tell() > self.size:
                return
            due = min(due + len(chunk) / _SLOWEST_BYTES_PER_S, time.monotonic() + _SILENCE_S)
            if time.monotonic() > due:
                raise TimeoutError("the download stalled")


def _answer(session: Any, request: Any, within_s: float | None) -> Any:
    """In a thread: the client's time-out covers no name look-up, and may start anew for each of a host's addresses."""
    answer: Future[Any] = Future()

    def ask() -> None:
        try:
            answer.set_result(session.send(request, stream=True))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    if not wait([answer], within_s).done:
        answer.add_done_callback(lambda late: late.exception() or late.result().close())
        raise TimeoutError("the hub did not answer in time")
    return answer.result()


def _cache_folder(repository: str) -> Path:
    return Path(hub.HF_HUB_CACHE, "models--" + repository.replace("/", "--"))


@functools.lru_cache(maxsize=8)
def _sha256(path: Path, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _start(pause: Path, seconds: float) -> None:
    """An empty file, whose time is the pause's end."""
    pause.touch()
    os.utime(pause, (time.time() + seconds,) * 2)


def _lasts(pause: Path) -> bool:
    return pause.exists() and 0 < pause.stat().st_mtime - time.time() <= _LONGEST_PAUSE_S
