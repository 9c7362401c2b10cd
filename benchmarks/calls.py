"""How well the far end of a call is kept out of the tracks of the people in the room, in simulated rooms.

    python -m benchmarks.calls LIBRISPEECH_DIR

Three people sit around a ReSpeaker, whose loudspeaker is 30 cm away and 15 dB louder than they are. The far end talks
alone for a fifth of the time, and over someone for another fifth.
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from benchmarks.librispeech import Corpus
from benchmarks.measure import print_head, print_row
from benchmarks.rooms import Room, Seat, heard
from benchmarks.scenes import SPEECH_RMS, Scene, Utterance, render
from benchmarks.truth import sdr_table_db
from dsp.arrays import Omnis
from dsp.devices import DEVICES
from dsp.options import Options
from dsp.pipeline import separate
from dsp.separation import BASE_RATE

DEVICE = DEVICES["respeaker-usb-4"]
ARRAY = Omnis(np.array(DEVICE.mic_positions))
LOUDSPEAKER, ECHO_DB, LOWEST_HZ = Seat(300, -10, 0.3), 15, 120
# In each round the far end talks from 0 to 6 s, and people start to at these times, for 4 s each.
ROUND_S, FAR_END_S, STARTS_S, TURN_S = 15, 6, (3, 7, 10.5), 4


@dataclass(frozen=True)
class Line:
    """What happens between the playback channel and the microphones."""

    t60_s: float = 0.35
    delay_s: float = 0.01
    overdrive: float = 0.0
    """The loudspeaker saturates like tanh, with this as its argument at the speech's peaks."""
    later_gain_db: float = 0.0


LINES = {
    "a meeting room": Line(),
    "a live room (T60 0.7 s)": Line(t60_s=0.7),
    "200 ms of buffers": Line(delay_s=0.2),
    "a distorting loudspeaker": Line(overdrive=1.5),
    "turned up 6 dB half-way": Line(later_gain_db=6),
}


def six_channels(scene: Scene, played: np.ndarray, line: Line, rng: np.random.Generator) -> np.ndarray:
    """The device's file: a processed channel, the microphones with the echo of `played`, and the playback."""
    played = played / np.abs(played).max()
    sent = np.tanh(line.overdrive * played + 0.1) - np.tanh(0.1) if line.overdrive else played
    sent = signal.sosfilt(signal.butter(2, LOWEST_HZ, "highpass", fs=BASE_RATE, output="sos"), sent)
    sent = sent * (SPEECH_RMS * 10 ** (ECHO_DB / 20) / sent[played != 0].std())
    sent[len(sent) // 2 :] *= 10 ** (line.later_gain_db / 20)
    late = np.pad(sent, (round(line.delay_s * BASE_RATE), 0)).astype(np.float32)
    microphones = scene.mixture + heard(late, Room(line.t60_s).response(ARRAY, LOUDSPEAKER, rng))[:, : len(played)]
    return np.vstack([microphones.mean(axis=0), microphones, played / 2])


def _row(corpus: Corpus, line: Line, rounds: int, rng: np.random.Generator, folder: Path) -> list[float]:
    far_end, *people = corpus.pick(4, rng)
    seats = [Seat(rng.uniform(0, 60) + 120 * place, rng.uniform(10, 25), rng.uniform(0.9, 1.5)) for place in range(3)]
    played, utterances = np.zeros((rounds, ROUND_S * BASE_RATE)), []
    for at in range(rounds):
        played[at, : FAR_END_S * BASE_RATE] = corpus.speech(far_end, FAR_END_S, rng)
        for talker, start_s in zip(rng.permutation(3).tolist(), STARTS_S, strict=True):
            utterances.append(Utterance(talker, at * ROUND_S + start_s, corpus.speech(people[talker], TURN_S, rng)))
    scene = render(ARRAY, Room(line.t60_s), seats, utterances, seconds=rounds * ROUND_S, snr_db=25, rng=rng)
    call = six_channels(scene, played.ravel(), line, rng)

    def tracks(samples: np.ndarray) -> tuple[np.ndarray, int]:
        """Those of the people in the room, and how many others there are."""
        soundfile.write(folder / "call.wav", samples.T / 4, BASE_RATE, "FLOAT")
        talkers = separate([folder / "call.wav"], folder / "out", Options(device=DEVICE.name)).talkers
        placed = [4 * soundfile.read(folder / "out" / one.track)[0] for one in talkers if one.azimuth_deg is not None]
        return np.array(placed), len(talkers) - len(placed)

    (room, far_ends), (without_call, _) = tracks(call), tracks(scene.mixture)
    times_s = np.arange(call.shape[1]) / BASE_RATE % ROUND_S
    alone = (times_s > 0.5) & (times_s < STARTS_S[0] - 0.1)
    left = np.square(room[:, alone]).sum() / np.square(call[1, alone]).sum()
    sdr_db = [sdr_table_db(scene, one).max(axis=1).mean() for one in (room, without_call)]
    return [far_ends, len(room), -10 * np.log10(left + 1e-10), *sdr_db]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("librispeech", type=Path)
    parser.add_argument("--rounds", type=int, default=4, help=f"of {ROUND_S} s in each call")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    corpus, rng = Corpus(args.librispeech), np.random.default_rng(args.seed)
    columns = ("far ends", "others", "far end alone, dB down in the others", "their SDR, dB", "without the call")
    print_head("Calls", ("call", *columns))
    with tempfile.TemporaryDirectory() as folder:
        for title, line in LINES.items():
            print_row(
                (title, *(f"{round(value, 1):g}" for value in _row(corpus, line, args.rounds, rng, Path(folder))))
            )


if __name__ == "__main__":
    main()
