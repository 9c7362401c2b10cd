"""The papers' names for methods and settings, and one way to run them all."""

import importlib
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import fast_bss_eval
import numpy as np

from dsp.catalog import METHODS
from dsp.options import Options
from dsp.progress import no_progress
from dsp.separation import Recording, Tracks
from dsp.signals import MemorySignal

Rows = list[dict[str, float]]
Results = dict[str, dict[str, Rows]]
"""Scores by experiment and system."""

MIXTURE, SPATIAL = "Mixture", "spatial"

SETTINGS: dict[str, dict[str, Any]] = {
    "Proposed-R": {"method": "chen"},
    "Proposed": {"method": "chen", "reliability": False},
    "Gunel-R": {"method": "gunel", "reliability": True},
    "Gunel": {"method": "gunel"},
    "Shujau-R": {"method": "shujau", "reliability": True},
    "Shujau": {"method": "shujau"},
    "Sawada-B": {"method": "sawada"},
    "Sawada-B-3input": {"method": "sawada", "inputs": "with-pressure"},
    "Sawada-O": {"method": "sawada", "inputs": "capsules"},
    "Wang-B": {"method": "wang"},
    "Wang-B-3input": {"method": "wang", "inputs": "with-pressure"},
    "Wang-O": {"method": "wang", "inputs": "capsules"},
    SPATIAL: {"method": "spatial"},
}


def mono(samples: np.ndarray) -> MemorySignal:
    return MemorySignal(samples[None])


def separated(recording: Recording, options: Options) -> list[tuple[float, np.ndarray]]:
    """Each talker's azimuth and track."""
    method = importlib.import_module(METHODS[options.method].module)
    with closing(Tracks(recording.signal.length)) as tracks:
        talkers = method.separate(recording, tracks, options, no_progress).talkers
        return [(talker.azimuth_deg, tracks[talker.track].read(0, tracks.length)[0]) for talker in talkers]


def paired_sdr(voices: Sequence[np.ndarray], tracks: Sequence[np.ndarray]) -> tuple[float, list[np.ndarray]]:
    """BSS Eval's mean SDR in dB under the best pairing, and each voice's track. A silent track scores -40 dB."""
    sdrs, order = fast_bss_eval.sdr(np.array(voices, float), np.array(tracks, float), clamp_db=40, return_perm=True)
    return float(sdrs.mean()), [tracks[index] for index in order]


def column(rows: Rows, name: str, **where: float) -> np.ndarray:
    """One score of the rows that have it and match `where`."""
    return np.array([row[name] for row in rows if name in row and where.items() <= row.items()])
