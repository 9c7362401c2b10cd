"""Undoing a body's Content-Encoding. httpx's own decoders have no bound on memory, and miss a stream cut short."""

import zlib
from collections.abc import Iterator

from jobs.errors import Refusal

_INFLATED = ("gzip", "x-gzip", "deflate")
_COMPRESSIONS = (*_INFLATED, "br", "zstd", "compress", "x-compress")
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_PIECE_BYTES = 2**20


def compressions(content_encoding: str) -> list[str]:
    """Objects in S3 also carry words here that change no byte, such as aws-chunked and utf-8."""
    return [word for word in map(str.strip, content_encoding.lower().split(",")) if word in _COMPRESSIONS]


class Decoder:
    """Takes one body piece by piece, also over several connections."""

    def __init__(self, content_encoding: str = "") -> None:
        self.codings = compressions(content_encoding)
        if self.codings[1:] or not set(self.codings).issubset(_INFLATED):
            named = " and ".join(self.codings[:2])
            raise Refusal("fetch_failed", f"the other server compresses it with {named}; serve it plain or with gzip")
        self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)

    @property
    def is_cut_short(self) -> bool:
        return bool(self.codings) and not self._stream.eof

    def decoded(self, data: bytes) -> Iterator[bytes]:
        if not self.codings:
            yield data
            return
        while data:
            if self._stream.eof:  # A gzip file may be several streams in a row.
                self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)
            try:
                yield self._stream.decompress(data, _PIECE_BYTES)
            except zlib.error:
                message = f"it is damaged, or is not {self.codings[0]} as its Content-Encoding says; store it again"
                raise Refusal("fetch_failed", message) from None
            data = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
