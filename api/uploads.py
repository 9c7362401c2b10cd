"""Reading a multipart upload straight into a folder, with flat memory, refusing as early as possible."""

import hashlib
from collections.abc import Callable, Collection
from email.message import Message
from email.utils import collapse_rfc2231_value
from pathlib import Path
from typing import Any, BinaryIO, cast, get_args

from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool

from api.forms import MOST_FIELD_BYTES, merged
from dsp.errors import InputError
from dsp.limits import Limits
from jobs.errors import Refusal
from jobs.inputs import InputFile, Role, check_counts, check_sizes, display_name, stored_names

_BATCH_BYTES = 2**20  # Parsed and written in one trip to a thread.
_MOST_FIELDS = 500


class Upload:
    """The parts of one request. Files land in `folder` under their stored names."""

    def __init__(self, folder: Path, limits: Limits, fields: Collection[str], *, hashed: bool) -> None:
        self.inputs: list[InputFile] = []
        self.folder = folder
        self._limits = limits
        self._field_names = fields
        self._content = hashlib.sha256() if hashed else None
        self._digests = [self._content] if self._content else []  # The last is the present file's.
        self._fields: list[tuple[str, bytearray]] = []
        self._header = [b"", b""]
        self._disposition = b""
        self._file: BinaryIO | None = None
        self._write: Callable[[bytes], None] = self._write_nothing
        self._complete = False

    async def receive(self, request: Request) -> dict[str, Any]:
        """The values of the fields that are not files."""
        _, parameters = parse_options_header(request.headers.get("content-type"))
        if not parameters.get(b"boundary"):
            raise Refusal("unsupported_media_type", "send multipart/form-data, as curl -F file=@meeting.wav does")
        try:
            await self._parse(request, parameters[b"boundary"])
        except FormParserError as error:
            raise Refusal("bad_request", f"the multipart body is malformed: {error!s:.100}") from None
        finally:
            self._end_part()
        if not self._complete:
            raise Refusal("bad_request", "the multipart body ends before its closing boundary; send it again")
        return merged((name, _text(value)) for name, value in self._fields)

    @property
    def content_digest(self) -> str:
        return self._content.hexdigest() if self._content else ""

    async def _parse(self, request: Request, boundary: bytes) -> None:
        parser = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._add_to_header(0, data[start:end]),
                "on_header_value": lambda data, start, end: self._add_to_header(1, data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": lambda data, start, end: self._write(data[start:end]),
                "on_part_end": self._end_part,
                "on_end": self._end,
            },
        )
        batch = bytearray()
        async for chunk in request.stream():
            batch += chunk
            if len(batch) >= _BATCH_BYTES:
                await run_in_threadpool(parser.write, bytes(batch))
                batch.clear()
        await run_in_threadpool(parser.write, bytes(batch))

    def _add_to_header(self, half: int, data: bytes) -> None:
        self._header[half] += data

    def _end_header(self) -> None:
        (name, value), self._header = self._header, [b"", b""]
        if name.lower() == b"content-disposition":
            self._disposition = value

    def _begin_part(self) -> None:
        (name, file_name), self._disposition = _names(self._disposition), b""
        if len(self._fields) + len(self.inputs) >= _MOST_FIELDS + self._limits.max_parts:
            raise Refusal("too_large", f"the form has more than {_MOST_FIELDS} fields")
        if name in self._field_names:  # Even from a file, as in -F metadata=@facts.json.
            self._fields.append((name, bytearray()))
            self._write = self._write_field
        elif name not in get_args(Role):
            hint = "; send recordings as file" if file_name else ""
            raise InputError("invalid_option", f"there is no option {name!r:.60}{hint}")
        elif file_name:
            self._begin_file(cast(Role, name), display_name(file_name))
        else:
            self._write = self._write_nothing  # A browser sends this for a file input left empty.

    def _begin_file(self, role: Role, name: str) -> None:
        if self._content and self.inputs:  # The first file's digest is that of the whole so far.
            self._digests = [self._content, hashlib.sha256()]
        self.inputs.append(InputFile(role=role, name=name, size=0))
        check_counts(self.inputs, self._limits)
        self._file = (self.folder / stored_names(self.inputs)[-1]).open("wb")
        self._write = self._write_file

    def _write_file(self, data: bytes) -> None:
        assert self._file
        self.inputs[-1].size += len(data)
        check_sizes(self.inputs, self._limits)
        self._file.write(data)
        for digest in self._digests:
            digest.update(data)

    def _write_field(self, data: bytes) -> None:
        name, value = self._fields[-1]
        value += data
        if len(value) > MOST_FIELD_BYTES:
            raise InputError("too_large", f"{name} is larger than the limit of {MOST_FIELD_BYTES:,} bytes")

    def _write_nothing(self, data: bytes) -> None:
        if data:
            raise InputError(
                "not_a_file", "file, reference and rttm take files, not text; with curl, put @ before the path"
            )

    def _end_part(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()
            self.inputs[-1].sha256 = self._digests[-1].hexdigest() if self._digests else None

    def _end(self) -> None:
        self._complete = True


def _text(data: bytes | bytearray) -> str:
    return data.decode("utf-8-sig", errors="replace")


def _names(disposition: bytes) -> tuple[str, str]:
    """A part's field name and file name."""
    _, parameters = parse_options_header(disposition)
    header = Message()
    header["content-disposition"] = disposition.decode("ascii", errors="replace")
    # filename* (RFC 8187) is the one that holds the whole name, and the multipart parser passes over it.
    for key, value in header.get_params([], header="content-disposition"):
        if key == "filename" and isinstance(value, tuple):
            return _text(parameters.get(b"name", b"")), _text(collapse_rfc2231_value(value).encode(errors="replace"))
    # Browsers and curl write a quotation mark as %22.
    return _text(parameters.get(b"name", b"")), _text(parameters.get(b"filename", b"")).replace("%22", '"')
