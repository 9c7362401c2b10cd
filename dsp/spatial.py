"""The default method: find the talkers, then take other voices, reverberation and noise from each.

Each block is separated on its own into pieces, which wait in a scratch file. Only when all are known
is it decided who the talkers are, and the pieces go to their tracks. docs/spatial.md explains the steps.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from dsp.options import Options
from dsp.progress import Progress, part
from dsp.render.speech import gate, joined, speaking_frames
from dsp.separate.blocks import Block, cut_blocks, map_blocks, spatial_stft
from dsp.separate.candidates import Hint, usual_azimuths
from dsp.separate.sources import BlockFit, Source
from dsp.separation import FoundTalker, Recording, Separation, Span, Tracks
from dsp.stft import Stft
from dsp.track.guide import Guide
from dsp.track.seats import find_seats, hinted_seats, seat_the_moved, seat_the_rest

_GUIDE_LEARNT, _BLOCKS_SEPARATED = 0.1, 0.97
# On a clip this short, fitting for longer costs little beside starting the job.
_CLIP_BLOCKS = 4
_SURVEYED_BLOCKS = 20


def separate(recording: Recording, tracks: Tracks, options: Options, progress: Progress) -> Separation:
    stft = spatial_stft(recording.rate)
    frames = stft.frame_count(recording.signal.length)
    blocks = cut_blocks(frames)
    guide = _learn_guide(recording, blocks, part(progress, 0, _GUIDE_LEARNT)) if recording.guide else None
    sample = blocks[:: -(-len(blocks) // _SURVEYED_BLOCKS)] if len(blocks) > 1 and not guide else []
    usual_deg = usual_azimuths(tally.sum(axis=0) for tally in _survey(recording, sample, lambda _: progress(0)))
    fewest, most = options.talker_range
    fewest_in_block = fewest if len(blocks) == 1 and not (guide or options.azimuths) else 0
    refinements = 2 if len(blocks) <= _CLIP_BLOCKS else 1

    def separate_block(block: Block) -> list[tuple[Source, np.ndarray]]:
        hints = guide.hints(block) if guide else [Hint(*talker) for talker in enumerate(options.azimuths or ())]
        return BlockFit(recording, block).separate(hints, usual_deg, fewest=fewest_in_block, refinements=refinements)

    with closing(tracks.spare()) as waiting:
        by_block, places = [], {}
        fitting = part(progress, _GUIDE_LEARNT if guide else 0, _BLOCKS_SEPARATED)
        with closing(map_blocks(separate_block, blocks, fitting)) as outcomes:
            for outcome in outcomes:
                by_block.append([piece for piece, _ in outcome])
                for piece, samples in outcome:
                    places[piece] = waiting.length, waiting.length + len(samples)
                    waiting.append(samples[None])

        if guide or options.azimuths:
            seats = hinted_seats(by_block, [None] * len(guide.names) if guide else options.azimuths or [])
        else:
            seats = find_seats(by_block, fewest=fewest, most=most)
        # Measured before the doubtful pieces join.
        bearings = [(seat.azimuth_deg, seat.elevation_deg) for seat in seats]
        strays = seat_the_rest(by_block, seats)
        if guide:
            strays = seat_the_moved(strays, seats, guide)

        talkers, writing = [], part(progress, _BLOCKS_SEPARATED, 1)
        for number, seat in enumerate(seats):
            spoken = opened = speaking_frames(seat.pieces, frames)
            if guide:
                opened = joined(np.vstack([spoken, guide.stretches[number]]))
                spoken = joined(np.vstack([spoken, _unheard(guide.stretches[number], spoken)]))
            corners, gains = gate(opened)
            corners = stft.centre_s(corners) * recording.rate
            for piece in seat.pieces if len(opened) else ():
                start, samples = stft.first_sample(piece.block.first), waiting.read(*places[piece])[0]
                tracks.add(number, start, samples * np.interp(np.arange(start, start + len(samples)), corners, gains))
                writing(number / len(seats))
            silent = not any(piece.support.any() for piece in seat.pieces) or not len(spoken)
            bearing = (seat.given_deg, None) if silent else bearings[number]
            name = guide.names[number] if guide else None
            talkers.append(FoundTalker(number, _spans(spoken, stft, recording), *bearing, name))
    return Separation(tuple(talkers), _spans(speaking_frames(strays, frames), stft, recording))


def _learn_guide(recording: Recording, blocks: Sequence[Block], progress: Progress) -> Guide:
    guide = Guide(recording.guide, spatial_stft(recording.rate))
    for block, tally in zip(blocks, _survey(recording, blocks, progress), strict=True):
        guide.learn(block, tally)
    return guide


def _survey(recording: Recording, blocks: Sequence[Block], progress: Progress) -> Iterator[np.ndarray]:
    return map_blocks(lambda block: BlockFit(recording, block).survey(), blocks, progress)


def _unheard(told: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """The stretches of `told` that overlap none of `heard`."""
    return told[np.searchsorted(heard[:, 0], told[:, 1]) == np.searchsorted(heard[:, 1], told[:, 0])]


def _spans(stretches: np.ndarray, stft: Stft, recording: Recording) -> tuple[Span, ...]:
    seconds = np.clip(stft.centre_s(stretches), 0, recording.seconds)
    return tuple(Span(start, end) for start, end in seconds.tolist() if start < end)
