"""The times of FLAC frames, read from the format itself (RFC 9639)."""


class FlacStamps:
    """Near damage the parser's time stamps are wrong or absent, but each frame's header holds its own."""

    def __init__(self) -> None:
        self._frame_samples = 0

    def first_sample(self, header: bytes, samples: int) -> int:
        # The number is coded as in UTF-8.
        length = 8 - (header[4] ^ 0xFF).bit_length()
        number = header[4] & 0x7F >> length
        for byte in header[5 : 4 + length]:
            number = number << 6 | byte & 0x3F
        # It counts samples, or frames that are equally long but for the last.
        self._frame_samples = max(self._frame_samples, samples)
        return number if header[1] & 1 else number * self._frame_samples
