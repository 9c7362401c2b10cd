"""Small recordings with known truth, made from the samples' dry voices.

    scene = conversation("triangle")
    scene.write(tmp_path / "talk.wav"), scene.write_references(tmp_path), scene.recording
    scene.mixture, scene.voices, scene.images, scene.azimuths_deg, scene.turns

`array` is "b-format", "triangle" (4 cm) or any `MicArray`. Scenes are cached, so their samples are read-only.
There are three different voices; further talkers use them again, slower or faster and with other words.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.rooms import Room, Seat
from benchmarks.scenes import ARRAYS, Utterance, render
from dsp.metrics.bss_eval import bss_eval
from dsp.separation import BASE_RATE
from dsp.signals import MemorySignal

SAMPLES = Path(__file__).parent.parent / "api" / "samples"
TRUTH = json.loads((SAMPLES / "truth.json").read_text())
SPEEDS = (1.0, 0.88, 1.13, 0.94, 1.06, 0.82)


@cache
def sentences(talker, rate=BASE_RATE):
    """A talker's four dry sentences, of two to four seconds each."""
    again, index = divmod(talker, 3)
    name = TRUTH["b-format"]["talkers"][index]["voice"]
    said = []
    for one in (one for sample in TRUTH.values() for one in sample["talkers"] if one["voice"] == name):
        samples = soundfile.read(SAMPLES / one["reference"], dtype="float32")[0]
        said += [samples[round(turn["start"] * BASE_RATE) : round(turn["end"] * BASE_RATE)] for turn in one["turns"]]
    return tuple(soxr.resample(said[(again + at) % 4], BASE_RATE * SPEEDS[again], rate) for at in range(4))


def voice(talker, seconds, *, start_s=0.0, rate=BASE_RATE):
    """A talker's dry speech without a pause, from `start_s` into their sentences."""
    return np.resize(np.roll(np.concatenate(sentences(talker, rate)), -round(start_s * rate)), round(seconds * rate))


def tune(seconds):
    """Plucked notes, four a second."""
    rng, time = np.random.default_rng(0), np.arange(BASE_RATE // 4) / BASE_RATE
    partials = np.arange(1, 12)[:, None]
    pitches = 220 * 2 ** (rng.integers(-5, 12, round(4 * seconds)) / 12)
    notes = [np.sin(2 * np.pi * pitch * partials * time) * np.exp(-3 * partials * time) / partials for pitch in pitches]
    return np.hstack([note.sum(axis=0) for note in notes]).astype(np.float32)


def typing(seconds):
    rng, length = np.random.default_rng(0), round(seconds * BASE_RATE)
    strokes = np.bincount(rng.integers(length, size=round(8 * seconds)), minlength=length)
    return np.convolve(strokes, rng.standard_normal(600) * np.exp(-np.arange(600) / 90))[:length].astype(np.float32)


@cache
def scripted(
    array,
    azimuths,
    turns,
    *,
    seconds,
    elevation_deg=0.0,
    gains_db=None,
    t60_s=0.25,
    snr_db=30,
    rate=BASE_RATE,
    seed=0,
):
    """`turns` is a tuple of (talker, start, end). `t60_s=0` has no walls and `snr_db=None` no noise."""
    utterances, spoken_s = [], [0.0] * len(azimuths)
    for talker, start, end in turns:
        samples = voice(talker, end - start, start_s=spoken_s[talker], rate=rate)
        utterances.append(Utterance(talker, start, samples, gains_db[talker] if gains_db else 0))
        spoken_s[talker] += end - start
    seats = [Seat(azimuth, elevation_deg) for azimuth in azimuths]
    rng = np.random.default_rng(seed)
    scene = render(
        ARRAYS.get(array, array), Room(t60_s), seats, utterances, seconds=seconds, snr_db=snr_db, rng=rng, rate=rate
    )
    for samples in (scene.mixture, scene.voices, scene.images):
        samples.flags.writeable = False
    return scene


def overlapped(array="b-format", azimuths=(40, 160), *, seconds=4.0, **settings):
    """Everyone talks at once to the end, starting 0.2 s apart in the order given."""
    turns = tuple((talker, 0.1 + 0.2 * talker, seconds) for talker in range(len(azimuths)))
    return scripted(array, tuple(azimuths), turns, seconds=seconds, **settings)


def conversation(array="b-format", azimuths=(40, 160, 280), *, seconds=8.0, **settings):
    """Talkers take 3 s turns in the order given, each starting 0.7 s before the last has finished."""
    starts = np.arange(0.3, seconds - 1, 2.3).round(1).tolist()
    turns = tuple((at % len(azimuths), start, min(start + 3, seconds)) for at, start in enumerate(starts))
    return scripted(array, tuple(azimuths), turns, seconds=seconds, **settings)


def mono(samples):
    return MemorySignal(np.asarray(samples)[None])


def sdr_gains_db(scene, tracks):
    """For each talker, how far the best of `tracks` (arrays at 16 kHz) is above the first channel in SDR."""
    table = bss_eval([mono(one) for one in scene.voices], [mono(one) for one in (*tracks, scene.mixture[0])]).sdr_db
    return table[:, :-1].max(axis=1) - table[:, -1]
