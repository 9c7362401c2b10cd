"""A talker's observations made into a track, with segments and directions."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from dsp.describe.observations import Observation
from dsp.describe.source_store import SourceStore
from dsp.render.speech import gate, speaking_frames
from dsp.separate.blocks import FRAMES_PER_S, Block, spatial_stft
from dsp.separate.directions import AZIMUTHS_DEG, apart_deg, cell_of
from dsp.separation import FoundTalker, Recording, Sound, Span, Tracks
from dsp.smoothing import joined, moving_sum, runs
from dsp.track.tracker import Talker

# A source fades into and out of a track over the first number of frames, and two talkers may share the second.
_HANDOVER_FRAMES, _SHARED_FRAMES = 3, 35
# A talker's direction is that of the place where they speak most, which reaches this far either way.
_PLACE_DEG = 25
# A walker's segment is cut where they are this far from where it began.
_STEP_DEG = 20
_SOUND_PAUSE_S, _SOUND_TAIL_S = 1.0, 0.1


class Renderer:
    def __init__(self, recording: Recording, store: SourceStore, tracks: Tracks, talkers: Sequence[Talker]) -> None:
        self._talkers, self._shared = talkers, _shared_edges(talkers)
        self._store, self._tracks, self._seconds = store, tracks, recording.seconds
        self._stft = spatial_stft(recording.rate)
        self._frames = self._stft.frame_count(recording.signal.length)

    def talker(self, key: int, guided: np.ndarray | None = None) -> FoundTalker:
        """Write the track `key`. `guided` are the stretches of frames in which a guide says that they speak."""
        talker = self._talkers[key]
        borrowed = [edge for edge, borrower, _ in self._shared if borrower == key]
        spoken = speaking_frames([*talker.heard, *borrowed], self._frames)
        # Another's speech may be too faint to count beside the talker's own, and is reported nowhere else.
        strays = np.reshape([(one.start_s, one.end_s) for one in talker.strays], (-1, 2)) * FRAMES_PER_S
        spoken = opened = _with_unheard(spoken, strays)
        if guided is not None:
            opened, spoken = joined(np.vstack([spoken, guided])), _with_unheard(spoken, guided)
        if len(opened):
            self._write(key, talker.heard, opened)
        voted = (one for one in talker.heard if one.support.any())
        placed = talker.core.members if talker.core else sorted(voted, key=lambda one: one.start_s)
        if not placed or not len(spoken):
            return FoundTalker(key, self._spans(spoken))
        steps = self._along_the_way(spoken, placed)
        return FoundTalker(
            key,
            tuple(span for span, _ in steps),
            _azimuth_deg(placed),
            _elevation_deg(placed),
            path_deg=tuple(azimuth for _, azimuth in steps),
        )

    def speech(self, heard: Sequence[Observation]) -> tuple[Span, ...]:
        return self._spans(speaking_frames(heard, self._frames))

    def sounds(self, heard: Sequence[Observation]) -> tuple[Sound, ...]:
        """One for each run of observations from one direction."""
        bouts: list[list[Observation]] = []
        going: list[list[Observation]] = []
        for one in sorted(heard, key=lambda one: one.start_s):
            going = [bout for bout in going if one.start_s - max(last.end_s for last in bout[-3:]) < _SOUND_PAUSE_S]
            bout = next((bout for bout in going if apart_deg(bout[-1].azimuth_deg, one.azimuth_deg) < _STEP_DEG), None)
            if bout is None:
                bouts.append(bout := [])
                going.append(bout)
            bout.append(one)
        times = [(bout[0].start_s, max(one.end_s for one in bout) + _SOUND_TAIL_S) for bout in bouts]
        return tuple(
            Sound(*span, _azimuth_deg(bout))
            for bout, time in zip(bouts, times, strict=True)
            for span in self._spans(np.array([time]) * FRAMES_PER_S)
        )

    def _write(self, key: int, heard: Sequence[Observation], opened: np.ndarray) -> None:
        stft, (corners, gains) = self._stft, gate(opened)
        shared: defaultdict[tuple[Block, int], list[Observation]] = defaultdict(list)
        for edge, *sharers in self._shared:
            shared[edge.block, edge.source] += [edge] * (key in sharers)
        for (block, source), own in groupby(heard, lambda one: (one.block, one.source)):
            owned = np.zeros(len(block.fade) + 2)
            for one in own:
                owned[1:-1][one.frames_in_block] = 1
            for edge in shared[block, source]:
                owned[1:-1][edge.frames_in_block] = 0.5
            owned[[0, -1]] = owned[[1, -2]]
            weights = moving_sum(owned, _HANDOVER_FRAMES)[1:-1] / _HANDOVER_FRAMES * block.fade
            weights *= np.interp(np.arange(block.first, block.last), corners, gains)
            centres = np.arange(len(weights)) * stft.hop + stft.size // 2
            for first, last in runs(weights > 0, FRAMES_PER_S):
                start, stop = centres[first - 1] if first else 0, centres[last] if last < len(centres) else None
                samples = self._store.read(block, source, slice(start, stop))
                samples *= np.interp(np.arange(start, start + len(samples)), centres, weights)
                self._tracks.add(key, stft.first_sample(block.first) + start, samples)

    def _along_the_way(self, spoken: np.ndarray, placed: Sequence[Observation]) -> list[tuple[Span, float | None]]:
        """The segments, each with its direction. `placed` are in order of time."""
        starts, ends = np.array([(one.start_s, one.end_s) for one in placed]).T * FRAMES_PER_S
        steps = []
        for first, last in spoken:
            pauses = np.maximum(starts - last, first - ends)
            legs: list[list[Observation]] = []
            for one in (placed[at] for at in np.flatnonzero(pauses <= max(pauses.min(), 0)).tolist()):
                if not legs or apart_deg(legs[-1][0].azimuth_deg, one.azimuth_deg) > _STEP_DEG:
                    legs.append([])
                legs[-1].append(one)
            cuts = np.clip([first, *(leg[0].start_s * FRAMES_PER_S for leg in legs[1:]), last], first, last)
            for leg, stretch in zip(legs, np.column_stack([cuts[:-1], cuts[1:]]), strict=True):
                steps += [(span, _azimuth_deg(leg)) for span in self._spans(stretch[None])]
        return steps

    def _spans(self, stretches: np.ndarray) -> tuple[Span, ...]:
        seconds = np.clip(self._stft.centre_s(stretches), 0, self._seconds)
        return tuple(Span(start, end) for start, end in seconds.tolist() if start < end)


def _shared_edges(talkers: Sequence[Talker]) -> list[tuple[Observation, int, int]]:
    """Where a source passes from one talker to another without a pause, the sound either side and the two who share it.

    The change is known only roughly, and two who speak from one direction at once cannot be parted.
    """
    owners = {one: key for key, talker in enumerate(talkers) for one in talker.heard}
    edges = []
    for first, second in pairwise(sorted(owners, key=lambda one: (one.block.first, one.source, one.frames.start))):
        seamless = first.source == second.source and first.block is second.block and first.end_s == second.start_s
        if seamless and owners[first] != owners[second]:
            edges.append((first.part(slice(-_SHARED_FRAMES, None)), owners[second], owners[first]))
            edges.append((second.part(slice(_SHARED_FRAMES)), owners[first], owners[second]))
    return edges


def _with_unheard(heard: np.ndarray, told: np.ndarray) -> np.ndarray:
    """`heard`, and the stretches of `told` that overlap none of it."""
    unheard = np.searchsorted(heard[:, 0], told[:, 1]) == np.searchsorted(heard[:, 1], told[:, 0])
    return joined(np.vstack([heard, told[unheard]]))


def _azimuth_deg(placed: Sequence[Observation]) -> float | None:
    azimuths, weights = np.array([(one.azimuth_deg, one.support.sum() + 1e-6) for one in placed]).T
    near = apart_deg(AZIMUTHS_DEG[np.unique(cell_of(azimuths)), None], azimuths) <= _PLACE_DEG
    place = near[(near @ weights).argmax()]
    mean = np.angle(weights[place] @ np.exp(1j * np.radians(azimuths[place])), deg=True)
    return None if np.isnan(mean) else float(mean % 360)


def _elevation_deg(placed: Sequence[Observation]) -> float | None:
    known = [(one.elevation_deg, one.support.sum() + 1e-6) for one in placed if one.elevation_deg is not None]
    return float(np.average([one[0] for one in known], weights=[one[1] for one in known])) if known else None
