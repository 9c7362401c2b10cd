"""Undoing the move of channels into a codec's loudspeaker order, where the encoder never made it.

Vorbis, Opus and ALAC store the centre loudspeaker elsewhere than WAV does. FFmpeg and opusenc move the channels there,
and FFmpeg's decoders move them back. libsndfile and SoX store them as they come, so decoding would scramble them.
"""

from typing import Any

import numpy as np

from dsp.names import quoted
from dsp.result import Notice

# By channel count: where FFmpeg's decoder puts each stored channel.
_OGG = {3: "021", 5: "02134", 6: "021453", 7: "0215643", 8: "02167453"}
_ALAC = {3: "201", 4: "2013", 5: "20134", 6: "201453", 7: "2014563", 8: "26701453"}
_MOVING_ENCODERS, _KEEPING_ENCODERS = ("Lavf", "Lavc", "opusenc"), ("libsndfile", "Processed by SoX")


def recorded_order(stream: Any, name: str) -> tuple[list[int] | None, tuple[Notice, ...]]:
    """Which decoded channels to take, if not all in turn, and any doubt about it."""
    codec, container = stream.codec_context, stream.container
    kind = container.format.name, codec.name
    table = {("ogg", "vorbis"): _OGG, ("ogg", "opus"): _OGG, ("caf", "alac"): _ALAC}.get(kind, {})
    said = " ".join([*container.metadata.values(), *stream.metadata.values()])
    # Opus has a mapping for channels that are no loudspeakers, which FFmpeg calls "3 channels".
    for_speakers = not codec.layout.name.endswith("channels") and not codec.layout.name.startswith("ambisonic")
    places = table.get(codec.layout.nb_channels)
    if not places or not for_speakers or any(encoder in said for encoder in _MOVING_ENCODERS):
        return None, ()
    order = list(map(int, places))
    if table is _ALAC or any(encoder in said for encoder in _KEEPING_ENCODERS):
        return order, ()
    message = (
        f"some Ogg encoders reorder {len(order)} channels, and {quoted(name)} does not name its encoder; "
        f"if the directions are mirrored, set channels to {','.join(map(str, np.argsort(order) + 1))}"
    )
    return order, (Notice(code="channel_order_assumed", message=message),)
