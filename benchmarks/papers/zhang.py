"""Zhang's section IV: six seats around a 4 cm triangle, two to six of them talking in each block of 5 s."""

from collections.abc import Iterator
from contextlib import closing
from functools import cache

import numpy as np

from benchmarks.librispeech import Corpus
from benchmarks.papers.systems import MIXTURE, SPATIAL, mono, paired_sdr, separated
from benchmarks.rooms import Room, Seat
from benchmarks.scenes import Scene, Utterance, render
from dsp.arrays import Omnis, angle_between
from dsp.metrics.irr import irr
from dsp.metrics.llr import llr
from dsp.options import Options
from dsp.papers import oracles, zhang
from dsp.papers.primitives.blocks import SpectraBlock, Spectrogram, block_edges
from dsp.papers.primitives.masking import masked
from dsp.papers.primitives.peaks import SAME_TALKER_DEG
from dsp.papers.primitives.survey import survey
from dsp.progress import no_progress
from dsp.separation import BASE_RATE, Recording, Span, Tracks
from dsp.signals import MemorySignal

BLIND, UNBLIND, IDEAL = "zhang", "un-blind", "ideal mask"
SYSTEMS = (BLIND, UNBLIND, IDEAL, MIXTURE, SPATIAL)

OPTIONS = Options(method="zhang")
BLOCK_S, TRAINING_S = OPTIONS.parameter("block_seconds"), 30
TRIANGLE = Omnis.triangle(4)
# A little off centre, as in any real room: exact symmetry makes pairs of reflections arrive together.
ROOM = Room(0.16, (6.5, 4.6, 3.3), (3.38, 2.23, 1.2))
SEATS = [Seat(azimuth, 0, 1.8) for azimuth in range(30, 360, 60)]
# The paper's ground noise of 25 dB, read as a sound pressure level, under speech at 60 dB.
SNR_DB = 35

BlockMasks = Iterator[tuple[SpectraBlock, dict[int, np.ndarray]]]


def trials(corpus: Corpus, system: str, blocks: int) -> Iterator[dict[str, float]]:
    """A row for each source in each block in which it talks. IRR is given where the source has a mask."""
    scene, speakers = _scene(corpus, blocks)
    irrs: dict[tuple[int, float], float] = {}
    if system == MIXTURE:
        tracks = {}
    elif system == SPATIAL:
        found = separated(scene.recording, Options(method="spatial"))
        tracks = {source: found[talker][1] for source, talker in _talkers([at for at, _ in found]).items()}
    else:
        spectrogram = Spectrogram(scene.recording, OPTIONS.parameter("frame_samples"))
        masks = {
            BLIND: _blind(scene.recording),
            UNBLIND: _unblind(spectrogram, scene, corpus, speakers),
            IDEAL: _ideal(spectrogram, scene),
        }
        tracks, irrs = _applied(spectrogram, scene, masks[system])

    for source, turns in enumerate(scene.turns):
        for turn in turns:
            during = slice(round(turn.start * BASE_RATE), round(turn.end * BASE_RATE))
            track = tracks.get(source, scene.mixture[0])[during]
            row = {
                "source": source,
                "llr": llr(mono(scene.images[source, during]), mono(track)),
                "sdr_db": paired_sdr([scene.voices[source, during]], [track])[0],
            }
            yield row | ({"irr": irrs[source, turn.start]} if (source, turn.start) in irrs else {})


@cache
def _scene(corpus: Corpus, blocks: int) -> tuple[Scene, list[str]]:
    rng = np.random.default_rng(0)
    speakers = corpus.pick(len(SEATS), rng)
    said = [
        Utterance(source, block * BLOCK_S, corpus.speech(speakers[source], BLOCK_S, rng))
        for block in range(blocks)
        for source in rng.permutation(len(SEATS))[: rng.integers(2, len(SEATS) + 1)]
    ]
    return render(TRIANGLE, ROOM, SEATS, said, seconds=blocks * BLOCK_S, snr_db=SNR_DB, rng=rng), speakers


def _talkers(azimuths_deg: list[float]) -> dict[int, int]:
    """For each source that was found, which of the talkers at these azimuths it is."""
    apart = [angle_between(azimuths_deg, seat.azimuth_deg) for seat in SEATS]
    return {source: int(row.argmin()) for source, row in enumerate(apart) if np.any(row <= SAME_TALKER_DEG)}


def _blind(recording: Recording) -> BlockMasks:
    found = survey(recording, OPTIONS, no_progress)
    talkers = _talkers(found.azimuths_deg.tolist())
    masks = zhang.block_masks(recording, OPTIONS)
    for block, by_talker in masked(found, masks, OPTIONS, no_progress):
        yield block, {source: by_talker[talker] for source, talker in talkers.items() if talker in by_talker}


def _unblind(spectrogram: Spectrogram, scene: Scene, corpus: Corpus, speakers: list[str]) -> BlockMasks:
    rng, stft, models = np.random.default_rng(1), spectrogram.stft, []
    components = OPTIONS.parameter("gmm_components")
    for seat, speaker in zip(SEATS, speakers, strict=True):
        said = [Utterance(0, 0, corpus.speech(speaker, TRAINING_S, rng))]
        alone = render(TRIANGLE, ROOM, [seat], said, seconds=TRAINING_S, snr_db=SNR_DB, rng=rng).recording.signal
        spectra = stft.analyse(alone, 0, stft.frame_count(alone.length))
        models.append(oracles.unblind_model(spectra, seat.azimuth_deg, TRIANGLE, stft.hertz, components=components))
    for block in spectrogram.blocks(BLOCK_S, no_progress):
        talking = _talking(scene, block.span)
        masks = oracles.unblind_masks(block.spectra, [models[source] for source in talking], TRIANGLE, stft.hertz)
        yield block, dict(zip(talking, masks, strict=True))


def _ideal(spectrogram: Spectrogram, scene: Scene) -> BlockMasks:
    for span in block_edges(scene.seconds, BLOCK_S):
        masks = oracles.ideal_binary_masks(_images(spectrogram, scene, span))
        yield spectrogram.block(span), {source: masks[source] for source in _talking(scene, span)}


def _applied(
    spectrogram: Spectrogram, scene: Scene, masks: BlockMasks
) -> tuple[dict[int, np.ndarray], dict[tuple[int, float], float]]:
    """Each source's track, and the IRR of each source in each block, by its start."""
    irrs = {}
    with closing(Tracks(scene.mixture.shape[1])) as tracks:
        for block, by_source in masks:
            images = _images(spectrogram, scene, block.span)
            for source, mask in by_source.items():
                spectrogram.write(tracks, source, block, mask * block.spectra[0])
                irrs[source, block.span.start] = irr(images.sum(axis=0) - images[source], mask)
        return {source: tracks[source].read(0, tracks.length)[0] for source in range(len(SEATS))}, irrs


def _images(spectrogram: Spectrogram, scene: Scene, span: Span) -> np.ndarray:
    return spectrogram.stft.analyse(MemorySignal(scene.images), *spectrogram.frames(span))


def _talking(scene: Scene, span: Span) -> list[int]:
    return [source for source, turns in enumerate(scene.turns) if span in turns]
