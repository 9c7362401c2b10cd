"""Where decoded sound belongs in time, by the time stamps of a PyAV stream."""

from typing import Any

# Containers round their stamps, and Vorbis's are off by up to half of a long frame. A lost packet takes 20 ms or more.
_JITTER_S, _VORBIS_JITTER_FRAMES = 0.015, 1024
# A stamp this far back starts another file, joined to the first.
_RESTART_S = 0.25
# Past the stated end, a stamp this far ahead is itself the damage.
_LONGEST_GAP_S = 600
# Without a picture, an earlier start is an encoder's warm-up, and a later one is the clock of a broadcast.
_WARM_UP_S, _BROADCAST_S = 0.1, 30
# These start at 0 unless they are damaged, and state when the sound ends. Others state how long it lasts.
_FROM_ZERO = ("flac", "wv", "ogg")
# These count their frames exactly. Others may count the padding of the last packet, or the picture's length.
_COUNTING, _PADDING_FRAMES, _PICTURE_S = ("flac", "wv"), 4800, 1
# These only guess their length from the bit rate: ASF does once a tag or a cut has changed its size.
_GUESSING = ("aac", "mp3", "asf")


class Clock:
    """Counts in frames from the file's start, which is the picture's where there is one."""

    def __init__(self, stream: Any, *, follows: bool = False) -> None:
        """A file that `follows` another may carry on that one's time stamps."""
        container, codec = stream.container, stream.codec_context
        kind, rate = container.format.name, codec.rate
        self._frames_per_tick, self._rate = float(stream.time_base) * rate, rate
        self._jitter = max(_JITTER_S * rate, _VORBIS_JITTER_FRAMES * (codec.name == "vorbis"))

        start = round((stream.start_time or 0) * self._frames_per_tick)
        filmed = any(not one.disposition & one.disposition.attached_pic for one in container.streams.video)
        # WMA's decoder holds back its first two frames.
        self._starts_late = filmed or codec.name.startswith("wma")
        if filmed:
            self._origin = max(round((container.start_time or 0) * rate / 1e6), 0)
        else:
            late = (_WARM_UP_S * (kind not in _FROM_ZERO)) < start / rate < _BROADCAST_S
            from_anywhere = kind == "mpegts" or (follows and kind not in _COUNTING)
            self._origin = 0 if late and not from_anywhere else max(start, 0)

        if stream.duration:
            end = round(stream.duration * self._frames_per_tick) + start * (kind not in _FROM_ZERO)
            self._slack = 0 if kind in _COUNTING else _PADDING_FRAMES
        else:
            end, self._slack = round((container.duration or 0) * rate / 1e6), _PICTURE_S * rate
        self.stated = end - self._origin if end > self._origin and kind not in _GUESSING else None
        self.broke_off, self.last_byte = False, 0
        self._position, self._gaps = 0, [range(0)]

    def last_gap_before(self, frame: Any) -> range:
        """Takes each frame in turn. The gap is empty until sound has been missing."""
        if frame.pts is not None:
            due = round(frame.pts * self._frames_per_tick) - self._origin
            if due < self._position - _RESTART_S * self._rate:
                self._origin -= self._position - due
                self.stated = None
            elif self._position + self._jitter < due < (self.stated or self._position) + _LONGEST_GAP_S * self._rate:
                self._gaps.append(range(self._position, due))
                self._position = due
        self._position += frame.samples
        return self._gaps[-1]

    def losses(self) -> list[range]:
        """After the last frame: the gaps, and what is missing at the end. Sound may well start after the picture."""
        losses = [gap for gap in self._gaps[1:] if gap.start or not self._starts_late]
        if self.broke_off or self._position < (self.stated or 0) - self._slack:
            losses.append(range(self._position, self.stated or 0))
        return losses
