"""Objects and prefixes in S3, with the part of `pathlib.Path` that batches and downloads use."""

import errno
import gzip
import io
import os
import shutil
import tempfile
import threading
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, Literal, NamedTuple

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from unmingle.client.errors import UnmingleError

_SCHEME = "s3://"
_TRIES = 8
_CONNECTIONS = 64
_ERROR_NUMBERS = {403: errno.EACCES, 404: errno.ENOENT}
_CHANGED_STATUS = 412
_CHANGED = "it changed while it was being read"
_connecting = threading.Lock()


class ObjectStatus(NamedTuple):
    st_size: int
    etag: str


@dataclass(frozen=True)
class S3Path:
    """Errors are `OSError`s, as for a file."""

    bucket: str
    key: str
    listed_as: ObjectStatus | Literal["prefix"] | None = field(default=None, compare=False)
    """What a listing said. It saves asking again, and pins the version that is read."""

    def __str__(self) -> str:
        return f"{_SCHEME}{self.bucket}/{self.key}"

    def __truediv__(self, name: str | PurePosixPath) -> "S3Path":
        return S3Path(self.bucket, f"{self._prefix}{name}")

    @property
    def parts(self) -> tuple[str, ...]:
        return f"{_SCHEME}{self.bucket}", *filter(None, self.key.split("/"))

    @property
    def name(self) -> str:
        return self.parts[-1].removeprefix(_SCHEME)

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def parent(self) -> "S3Path":
        return S3Path(self.bucket, self.key.removesuffix("/").rpartition("/")[0], "prefix")

    def resolve(self) -> "S3Path":
        return self

    def stat(self) -> ObjectStatus:
        if isinstance(self.listed_as, ObjectStatus):
            return self.listed_as
        head = self._look_up("head_object")
        return ObjectStatus(head["ContentLength"], head["ETag"])

    def is_file(self) -> bool:
        try:
            return self.listed_as != "prefix" and self.key != self._prefix and bool(self.stat())
        except FileNotFoundError:
            return False

    def is_dir(self) -> bool:
        return self.listed_as == "prefix" if self.listed_as else any(self.iterdir())

    def exists(self) -> bool:
        return self.is_dir() or self.is_file()

    def iterdir(self) -> Iterator["S3Path"]:
        with _as_os_errors(self):
            listing = _client().get_paginator("list_objects_v2")
            for page in listing.paginate(Bucket=self.bucket, Prefix=self._prefix, Delimiter="/"):
                for below in page.get("CommonPrefixes", ()):
                    yield S3Path(self.bucket, below["Prefix"], "prefix")
                for found in page.get("Contents", ()):
                    if found["Key"] != self._prefix:  # Consoles mark a folder with an empty object.
                        yield S3Path(self.bucket, found["Key"], ObjectStatus(found["Size"], found["ETag"]))

    def open(self, mode: Literal["rb"]) -> BinaryIO:
        file = io.BufferedReader(reader := _ObjectReader(self))
        file.peek()  # A listing does not tell the encoding.
        return _unzipped(self, file) if reader.is_gzipped else file

    def read_bytes(self) -> bytes:
        answer = self._look_up("get_object")
        with _as_os_errors(self):
            file = _unzipped(self, answer["Body"]) if _is_gzipped(answer) else answer["Body"]
            with closing(file):
                return file.read()

    def write_bytes(self, data: bytes) -> None:
        self._call("put_object", Body=data)

    def upload(self, file: Path) -> None:
        with _as_os_errors(self):
            _client().upload_file(str(file), self.bucket, self.key)

    def unlink(self, missing_ok: Literal[True]) -> None:
        self._call("delete_object")

    @property
    def _prefix(self) -> str:
        return self.key and f"{self.key.removesuffix('/')}/"

    def _look_up(self, operation: str) -> Any:
        """Without the right to list the whole bucket, a missing object can be answered like a forbidden one."""
        try:
            return self._call(operation)
        except PermissionError:
            with _as_os_errors(self):
                first = _client().list_objects_v2(Bucket=self.bucket, Prefix=self.key, MaxKeys=1).get("Contents", ())
            if any(found["Key"] == self.key for found in first):
                raise
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(self)) from None

    def _call(self, operation: str, **arguments: Any) -> Any:
        with _as_os_errors(self):
            return getattr(_client(), operation)(Bucket=self.bucket, Key=self.key, **arguments)


Location = Path | S3Path


def location(given: str | os.PathLike[str] | S3Path) -> Location:
    """Keys are taken as typed, as the AWS command line takes them."""
    if isinstance(given, str) and given.lower().startswith(_SCHEME):
        bucket, _, key = given[len(_SCHEME) :].partition("/")
        return S3Path(bucket, key)
    return given if isinstance(given, S3Path) else Path(given)


class _ObjectReader(io.RawIOBase):
    """One version of an object, streamed from wherever the last seek or a broken connection left off."""

    def __init__(self, path: S3Path) -> None:
        self._position = 0
        self._body: Any = None
        self.is_gzipped = False
        self._path, self._status = path, path.stat()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._status.st_size)[whence]
        if position != self._position:
            self._hang_up()
        self._position = position
        return position

    @retry(
        retry=retry_if_exception_type(ConnectionError),
        stop=stop_after_attempt(_TRIES),
        wait=wait_exponential(0.1),
        reraise=True,
    )
    def readinto(self, buffer: Any) -> int:
        if self._position >= self._status.st_size:
            return 0
        if self._body is None:
            self._ask_for_the_rest()
        try:
            with _as_os_errors(self._path):
                data = self._body.read(len(buffer))
        except OSError as error:
            self._hang_up()
            raise ConnectionError(*error.args) from error
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _ask_for_the_rest(self) -> None:
        """The answer is checked too, since not every server heeds If-Match and Range."""
        size, etag = self._status
        answer = self._path._call("get_object", Range=f"bytes={self._position}-", IfMatch=etag)
        is_same = answer.get("ETag", etag).strip('"') == etag.strip('"')
        if not is_same or answer.get("ContentLength") != size - self._position:
            answer["Body"].close()
            cause = "the server did not send the bytes that were asked for" if is_same else _CHANGED
            raise OSError(errno.EIO, cause, str(self._path))
        self._body, self.is_gzipped = answer["Body"], _is_gzipped(answer)

    def _hang_up(self) -> None:
        if self._body is not None:
            self._body.close()
        self._body = None


def _is_gzipped(answer: dict[str, Any]) -> bool:
    return "gzip" in answer.get("ContentEncoding", "").lower()


def _unzipped(path: S3Path, body: BinaryIO) -> BinaryIO:
    """In a temporary file, since its readers seek. Closes `body`."""
    with closing(body), ExitStack() as on_error:
        file = on_error.enter_context(tempfile.TemporaryFile())
        try:
            shutil.copyfileobj(gzip.GzipFile(fileobj=body, mode="rb"), file)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise OSError(errno.EIO, "it is damaged, or is not gzip as its Content-Encoding says", str(path)) from None
        file.seek(0)
        on_error.pop_all()
    return file


def _client() -> Any:
    with _connecting:
        return _connect()


@cache
def _connect() -> Any:
    import boto3
    from botocore.config import Config

    config = Config(
        retries={"mode": "standard", "total_max_attempts": _TRIES},
        max_pool_connections=_CONNECTIONS,
        # Many servers other than Amazon's refuse the checksums that boto3 adds unasked, or store them with the object.
        request_checksum_calculation=os.environ.get("AWS_REQUEST_CHECKSUM_CALCULATION") or "when_required",
        response_checksum_validation=os.environ.get("AWS_RESPONSE_CHECKSUM_VALIDATION") or "when_required",
    )
    # boto3 itself reads only AWS_DEFAULT_REGION.
    return boto3.Session(region_name=os.environ.get("AWS_REGION") or None).client("s3", config=config)


@contextmanager
def _as_os_errors(path: S3Path) -> Iterator[None]:
    try:
        from boto3.exceptions import Boto3Error
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError:
        message = f"{path} needs boto3; install the client with its extra s3, or run: pip install boto3"
        raise UnmingleError("invalid_argument", message) from None
    try:
        yield
    except ClientError as error:
        status, fault = error.response["ResponseMetadata"]["HTTPStatusCode"], error.response["Error"]
        cause = _CHANGED if status == _CHANGED_STATUS else fault.get("Message")
        number = errno.EIO if fault.get("Code") == "NoSuchBucket" else _ERROR_NUMBERS.get(status, errno.EIO)
        raise OSError(number, f"{cause} ({fault.get('Code')})", str(path)) from error
    except (BotoCoreError, Boto3Error, ValueError) as error:  # The last for a malformed endpoint.
        raise OSError(errno.EIO, str(error), str(path)) from error
