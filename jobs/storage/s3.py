"""Storage in an S3 bucket. Keys, region and endpoint come from the usual `AWS_*` variables."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from obstore import open_writer
from obstore.exceptions import BaseError
from obstore.store import S3Store

if TYPE_CHECKING:
    from obstore import GetResult

_PART_BYTES = 8 * 2**20
_MOST_PARTS = 10_000  # S3's limit for one object.
_LARGEST_PLAIN_COPY = 2**30  # S3 copies up to 5 GB in one call, but says nothing until it is done.
_PIECE_BYTES = 2**19


def open_bucket(url: str, *, region: str | None = None, retry_seconds: float = 30) -> S3Store:
    with as_os_errors():
        return S3Store.from_url(
            url,
            config={"region": region} if region else None,
            # The default time-out covers a whole download, and would cut off a large or slowly read one.
            client_options={"allow_http": True, "timeout": "24h", "read_timeout": "120s"},
            # Retries end at whichever limit comes first, and the pauses are random from 0.1 s up.
            retry_config={
                "max_retries": round(retry_seconds * 10),
                "retry_timeout": timedelta(seconds=retry_seconds),
                "backoff": {"init_backoff": timedelta(seconds=0.1), "max_backoff": timedelta(seconds=3), "base": 3},
            },
        )


class S3Storage:
    def __init__(self, url: str, *, scratch: Path) -> None:
        self.scratch = scratch
        self._store = open_bucket(url)
        self._probed = open_bucket(url, retry_seconds=0)  # Readiness is about now.

    def make_folders(self) -> None:
        self.scratch.mkdir(mode=0o700, parents=True, exist_ok=True)

    def put(self, folder: str, paths: Sequence[Path]) -> None:
        def put_one(path: Path) -> None:
            part_bytes = _part_bytes(path.stat().st_size)
            self._store.put(f"{folder}/{path.name}", path, chunk_size=part_bytes, max_concurrency=2)

        with as_os_errors(), ThreadPoolExecutor(2) as pool:
            list(pool.map(put_one, paths))

    def copy(self, source: str, target: str, names: Mapping[str, str]) -> None:
        with as_os_errors():
            for name, new_name in names.items():
                old, new = f"{source}/{name}", f"{target}/{new_name}"
                size = self._store.head(old)["size"]
                if size <= _LARGEST_PLAIN_COPY:
                    self._store.copy(old, new)
                else:
                    with open_writer(self._store, new, buffer_size=_part_bytes(size), max_concurrency=2) as writer:
                        for piece in self.read(old, 0, size):
                            writer.write(piece)

    def local_folder(self, folder: str) -> None:
        return None

    def fetch(self, folder: str, names: Sequence[str], spare: Path) -> Path:
        spare.mkdir(exist_ok=True)
        with as_os_errors():
            for name in names:
                with (spare / name).open("wb") as file:
                    file.writelines(self._store.get(f"{folder}/{name}").stream(_PIECE_BYTES))
        return spare

    def read(self, key: str, start: int, end: int) -> Iterator[bytes]:
        if start == end:
            return iter(())
        with as_os_errors():
            return _pieces(self._store.get(key, options={"range": (start, end)}))

    def remove(self, folder: str) -> None:
        with as_os_errors():
            for page in self._store.list(f"{folder}/", chunk_size=1000):
                self._store.delete([entry["path"] for entry in page])

    def check(self) -> None:
        with as_os_errors():
            self._probed.put("ready", b"")


def _pieces(answer: "GetResult") -> Iterator[bytes]:
    with as_os_errors():
        yield from map(bytes, answer.stream(_PIECE_BYTES))


def _part_bytes(size: int) -> int:
    return max(_PART_BYTES, size // _MOST_PARTS + 1)


@contextmanager
def as_os_errors() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        # The server's XML, with its <Code>, starts on the second line. Rust's own dump follows it.
        raise OSError(f"S3: {' '.join(str(error).partition('Debug source:')[0].split())}") from None
