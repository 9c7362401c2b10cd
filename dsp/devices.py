"""The microphone arrays that are known by name. This table feeds the option, the API, the page and the docs.

Positions follow the configurations of ODAS (Grondin et al.), the makers' firmware and the corpora's descriptions.
Sources disagree on where a round board's front is, which only turns every azimuth by the same angle.
"""

import math

from pydantic import BaseModel, ConfigDict, Field

Position = tuple[float, float, float]


class Device(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str = Field(description="The value of the option device.")
    title: str
    file_channels: int = Field(description="Channels in its files. A file of only its microphones is taken too.")
    channels: tuple[int, ...] = Field(description="Its microphones' channels, counted from 1.")
    playback_channels: tuple[int, ...] = Field(description="The channels that hold what its loudspeaker played.")
    mic_positions: tuple[Position, ...] = Field(description="x (front), y (left) and z (up) in metres.")
    checked: bool = Field(description="Whether the positions were checked on real recordings.")


def _ring(count: int, radius_cm: float, first_deg: float, *, clockwise: bool = False) -> list[Position]:
    angles = (math.radians(first_deg + (-360 if clockwise else 360) * place / count) for place in range(count))
    return [(_metres(radius_cm * math.cos(angle)), _metres(radius_cm * math.sin(angle)), 0) for angle in angles]


def _row(*left_cm: float) -> list[Position]:
    return [(0, _metres(left), 0) for left in left_cm]


def _metres(centimetres: float) -> float:
    return round(centimetres / 100, 4) + 0.0


def _device(
    name: str,
    title: str,
    positions: list[Position],
    *,
    first: int = 1,
    of: int | None = None,
    playback: tuple[int, ...] = (),
    checked: bool = False,
) -> Device:
    """The microphones are consecutive channels from `first`, in a file `of` that many."""
    return Device(
        name=name,
        title=title,
        file_channels=of or len(positions),
        channels=tuple(range(first, first + len(positions))),
        playback_channels=playback,
        mic_positions=tuple(positions),
        checked=checked,
    )


_CENTRE = _row(0)

DEVICES = {
    device.name: device
    for device in (
        _device(
            "respeaker-usb-4",
            "ReSpeaker USB Mic Array and Mic Array v2.0, six-channel firmware",
            _ring(4, 3.22, 45),
            first=2,
            of=6,
            playback=(6,),
            checked=True,
        ),
        _device("respeaker-xvf3800", "ReSpeaker XVF3800, six-channel firmware", _ring(4, 4.67, -45), first=3, of=6),
        _device("respeaker-pi-4", "ReSpeaker 4-Mic Array for Raspberry Pi", _ring(4, 4.05, 180, clockwise=True)),
        _device("respeaker-pi-6", "ReSpeaker 6-Mic Circular Array", _ring(6, 4.63, 120), of=8, playback=(7, 8)),
        _device("respeaker-usb-7", "ReSpeaker Mic Array v1, raw firmware", _CENTRE + _ring(6, 3.2, 120), of=8),
        _device("uma-8", "miniDSP UMA-8, raw firmware", _CENTRE + _ring(6, 4.3, 90, clockwise=True), of=8),
        _device("matrix-creator", "MATRIX Creator", _ring(8, 5.25, -67.5, clockwise=True)),
        _device("matrix-voice", "MATRIX Voice", _CENTRE + _ring(7, 3.83, 174.64, clockwise=True)),
        _device("ami", "Array1 of the AMI corpus, also in MC-WSJ-AV", _ring(8, 10, 0), checked=True),
        _device("libricss", "The array of LibriCSS", _CENTRE + _ring(6, 4.25, 0)),
        _device("kinect", "Kinect for Xbox 360", _row(-11.3, 3.6, 7.6, 11.3), checked=True),
        _device("ps-eye", "PlayStation Eye", _row(-3, 1, -1, 3)),
    )
}

ROTATING = ("respeaker-pi-4", "respeaker-pi-6")
"""The devices whose driver starts each recording at any pair of their channels."""


def devices_with(channels: int) -> list[Device]:
    """The devices whose files can have that many channels."""
    return [device for device in DEVICES.values() if channels in (device.file_channels, len(device.channels))]
