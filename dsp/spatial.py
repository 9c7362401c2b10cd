"""The default method: separate each block into sources, describe them, track the talkers, and render their tracks.

docs/spatial.md explains the steps.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
import soxr

from dsp.describe.observations import Observation, describe
from dsp.describe.source_store import SourceStore
from dsp.describe.voice import VoiceModel, voice_model
from dsp.options import Options
from dsp.progress import Progress, part
from dsp.render.tracks import Renderer
from dsp.separate.blocks import FRAMES_PER_S, Block, cut_blocks, join_steady, map_blocks, spatial_stft
from dsp.separate.candidates import Hint, usual_azimuths
from dsp.separate.effort import LONG, effort_for
from dsp.separate.sources import BlockFit
from dsp.separation import BASE_RATE, Recording, Separation, Tracks
from dsp.track.context import speech_in_context
from dsp.track.guide import Guide, told_by_azimuths
from dsp.track.listening import first_hearing, second_hearing
from dsp.track.tracker import Priors, Tracking, track

_SURVEYED, _SEPARATED, _TRACKED = 0.05, 0.85, 0.97
_SURVEYED_BLOCKS = 20
# Memory grows with a block, so fewer are joined at a higher rate or with more channels.
_MOST_JOINED, _JOINED_SAMPLES_PER_S = 4, 18 * BASE_RATE


def separate(recording: Recording, tracks: Tracks, options: Options, progress: Progress) -> Separation:
    blocks, guide, usual_deg = _survey(recording, part(progress, 0, _SURVEYED))
    stated = [Hint(*talker) for talker in enumerate(options.azimuths or ())]
    priors = Priors(*options.talker_range, known_voices=recording.voices)

    def observe(store: SourceStore, progress: Progress, sought: int = 0) -> list[Observation]:
        def in_block(block: Block) -> tuple[list[np.ndarray], list[Observation]]:
            fit = BlockFit(recording, block, effort_for(recording.seconds))
            sources = fit.separate(guide.hints(block) if guide else stated, usual_deg, fewest=sought)
            return [source.samples for source in sources], describe(block, sources, recording.rate)

        observations = []
        with closing(map_blocks(in_block, blocks, progress)) as outcomes:
            for block, (samples, observed) in zip(blocks, outcomes, strict=True):
                store.put(block, samples)
                observations += observed
        return observations

    with closing(tracks.spare()) as scratch:
        store, tracked = SourceStore(scratch), part(progress, _SEPARATED, _TRACKED)
        observations = observe(store, part(progress, _SURVEYED, _SEPARATED))
        if guide or options.azimuths:
            told = guide.told(observations) if guide else told_by_azimuths(observations, options.azimuths or ())
            tracking = track(speech_in_context(observations), {}, replace(priors, told=told))
        else:
            tracking = _track(observations, store, recording.rate, priors, tracked)
            if tracking.found < priors.fewest:
                # Talkers whom the user counted are missing, so some may sit too close to have been proposed.
                closer = SourceStore(scratch)
                observations = observe(closer, lambda _: tracked(1), priors.fewest)
                again = _track(
                    observations, closer, recording.rate, replace(priors, crowded=True), lambda _: tracked(1)
                )
                if again.found > tracking.found:
                    store, tracking = closer, again

        renderer, talkers = Renderer(recording, store, tracks, tracking.talkers), []
        for number in range(len(tracking.talkers)):
            found = renderer.talker(number, guide.stretches[number] if guide else None)
            if guide:
                found = replace(found, name=guide.names[number])
            elif options.azimuths:
                found = replace(found, azimuth_deg=options.azimuths[number], path_deg=())
            talkers.append(found)
            part(progress, _TRACKED, 1)((number + 1) / len(tracking.talkers))
    return Separation(tuple(talkers), renderer.speech(tracking.unassigned), renderer.sounds(tracking.sounds))


def _survey(recording: Recording, progress: Progress) -> tuple[list[Block], Guide | None, list[float]]:
    """A quick first look: the blocks, where a guide's talkers sit, or else where people often speak from."""
    stft = spatial_stft(recording.rate)
    blocks = cut_blocks(stft.frame_count(recording.signal.length))

    def tallies(some: Sequence[Block]) -> Iterator[np.ndarray]:
        return map_blocks(lambda block: BlockFit(recording, block, LONG).survey(), some, progress)

    if recording.guide:
        guide = Guide(recording.guide, stft)
        for block, tally in zip(blocks, tallies(blocks), strict=True):
            guide.learn(block, tally)
        return blocks, guide, []
    sample = blocks[:: -(-len(blocks) // _SURVEYED_BLOCKS)] if len(blocks) > 1 else []
    histograms = [tally.sum(axis=0) for tally in tallies(sample)]
    if len(sample) == len(blocks):
        affordable = _JOINED_SAMPLES_PER_S // (recording.rate * recording.signal.channels)
        blocks = join_steady(blocks, histograms, min(max(affordable, 1), _MOST_JOINED))
    return blocks, None, usual_azimuths(histograms)


def _track(
    observations: Sequence[Observation], store: SourceStore, rate: int, priors: Priors, progress: Progress
) -> Tracking:
    model, speech = voice_model(), speech_in_context(observations)
    if model is None:
        return track(speech, {}, priors)
    voices = _embed(first_hearing(speech), model, store, rate, part(progress, 0, 0.5))
    tracking = track(speech, voices, priors)
    more = _embed(second_hearing(tracking, voices), model, store, rate, part(progress, 0.5, 1))
    return track(speech, voices | more, priors) if more else tracking


def _embed(
    observations: Sequence[Observation], model: VoiceModel, store: SourceStore, rate: int, progress: Progress
) -> dict[Observation, np.ndarray]:
    def embed(one: Observation) -> np.ndarray:
        start, stop = (round((time - one.block.first / FRAMES_PER_S) * rate) for time in (one.start_s, one.end_s))
        return model.embed(soxr.resample(store.read(one.block, one.source, slice(start, stop)), rate, BASE_RATE))

    return dict(zip(observations, map_blocks(embed, observations, progress), strict=True))
