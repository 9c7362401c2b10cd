"""What the detector learns from: voices and sounds in Debian's packages, and some made from them."""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import soxr
from scipy import linalg, signal

from dsp.describe.speech_detector import mel_power
from dsp.separation import BASE_RATE

PACKAGES = """asterisk-core-sounds-en-g722 asterisk-core-sounds-es-g722 asterisk-core-sounds-fr-g722
asterisk-core-sounds-it-g722 asterisk-core-sounds-ru-g722 asterisk-moh-opsound-g722 bucklespring-data
colobot-common-sounds drascula-music festvox-ru fillets-ng-data fillets-ng-data-cs fillets-ng-data-nl hyperrogue-music
klettres-data ktuberling-data lincity-ng-data minetest-data scratch sonic-pi-samples timgm6mb-soundfont
tuxpaint-stamps-default"""
# For each kind, its files under usr/share and how many clips to take of them.
VOICES = {
    "prompts": (["asterisk/sounds/*/*.g722"], 700),
    "dialogue": (["games/fillets-ng/sound/*/cs/*.ogg", "games/fillets-ng/sound/*/nl/*.ogg"], 1300),
    "words": (["tuxpaint/stamps/**/*_desc*.ogg", "ktuberling/sounds/*/*", "klettres/*/*/*.ogg"], 3000),
    "laughs": (["scratch/Media/Sounds/Human/Laugh*"], 80),
}
SOUNDS = {
    "music": (["asterisk/moh/*", "games/*/music/*.ogg", "hyperrogue/music/*.ogg", "scummvm/drascula/audio/*"], 500),
    "loops": (["scratch/Media/Sounds/Music Loops/[!H]*", "scratch/Media/Sounds/Instruments/*"], 120),
    "animals": (["tuxpaint/stamps/animals/**/*.ogg", "scratch/Media/Sounds/Animal/*"], 700),
    "things": (
        [
            "buckle/wav/*0.wav",
            "games/colobot/sounds/*",
            "games/minetest/games/**/*.ogg",
            "scratch/Media/Sounds/[EP]*/*",
            "sonic-pi/samples/*.flac",
            "tuxpaint/stamps/h*/**/*.ogg",
        ],
        1200,
    ),
}
LONGEST_S = 8
# General MIDI programs that imitate a voice.
SUNG = (52, 53, 54, 85, 91)


def work_folder(usage: str) -> Path:
    """The folder that the command line names, with the packages unpacked in its `root`."""
    parser = argparse.ArgumentParser(description=usage, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, metavar="WORK_DIR", help="keeps the packages and what is made of them")
    work = parser.parse_args().work
    if not (work / "root").exists():
        download(work / "root")
    return work


def download(root: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "download", *PACKAGES.split()], cwd=folder, check=True)
        for package in Path(folder).iterdir():
            subprocess.run(["dpkg-deb", "-x", package, root], check=True)


def gather(root: Path, rng: np.random.Generator) -> dict[str, list[np.ndarray]]:
    """The mel spectra of each kind's clips."""
    share, spectra = root / "usr/share", {}
    for kind, (patterns, count) in (VOICES | SOUNDS).items():
        paths = sorted(path for pattern in patterns for path in share.glob(pattern))
        # Tux Paint keeps spoken descriptions beside its sounds.
        paths = [path for path in paths if kind in VOICES or "_desc" not in path.name]
        spectra[kind] = [mel_power(clip) for clip in _clips(paths, count, rng, voice=kind in VOICES)]
        if kind == "dialogue":
            spectra["whispers"] = [mel_power(whispered(clip, rng)) for clip in _clips(paths, 200, rng, voice=True)]
    spectra["instruments"] = [mel_power(clip) for clip in _played(share / "sounds/sf2/TimGM6mb.sf2", rng)]
    spectra["noises"] = [mel_power(_noise(rng)) for _ in range(400)]
    spectra["knocks"] = [mel_power(_knock(rng)) for _ in range(400)]
    return spectra


def decoded(path: Path, seconds: float = 60) -> np.ndarray:
    resampler, parts = av.AudioResampler("flt", "mono", BASE_RATE), []
    with av.open(str(path), "r", "g722" if path.suffix == ".g722" else None) as container:
        for frame in container.decode(audio=0):
            parts += [part.to_ndarray()[0] for part in resampler.resample(frame)]
            if frame.time and frame.time > seconds:
                break
    return np.concatenate([*parts, np.zeros(640, np.float32)])


def whispered(voice: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The voice's linear-prediction envelope, excited by noise."""
    voice, window, order = signal.lfilter([1, -0.95], 1, voice), np.hanning(512), 18
    whisper = np.zeros(len(voice), np.float32)
    for start in range(0, len(voice) - 512, 256):
        frame = voice[start : start + 512] * window
        lags = np.correlate(frame, frame, "full")[511 : 512 + order] * np.exp(-0.002 * np.arange(order + 1) ** 2)
        lags[0] = 1.001 * lags[0] + 1e-12
        taps = linalg.solve_toeplitz(lags[:-1], lags[1:])
        noise = rng.standard_normal(512) * np.sqrt(max(lags[0] - taps @ lags[1:], 0))
        whisper[start : start + 512] += window * signal.lfilter([1], np.r_[1, -taps], noise)
    return whisper


def _clips(paths: list[Path], count: int, rng: np.random.Generator, *, voice: bool) -> Iterator[np.ndarray]:
    """Stretches of the files at other speeds, which makes men, women and children of one voice."""
    for at in rng.permutation(len(paths))[:count]:
        try:
            samples = decoded(paths[at])
        except av.FFmpegError:
            continue
        for _ in range(-(-count // len(paths))):
            start = rng.integers(max(len(samples) - LONGEST_S * BASE_RATE, 1))
            speed = np.exp(rng.uniform(-0.17, 0.3) if voice else rng.uniform(-0.4, 0.3))
            clip = soxr.resample(samples[start : start + LONGEST_S * BASE_RATE], BASE_RATE * speed, BASE_RATE, "LQ")
            if len(clip) > 1280 and clip.any():
                yield clip


def _played(font: Path, rng: np.random.Generator) -> list[np.ndarray]:
    """Random tunes and chords on every instrument, rendered by FluidSynth."""
    programs = [program for program in (*range(128), *range(48), *range(56, 80)) if program not in SUNG] * 2
    events = bytearray()
    for program in programs:
        events += bytes([0, 0xC0, program])
        pitch, left, chord = rng.integers(45, 78), 6 * 48, rng.integers(1, 5)
        while left:
            ticks = min(int(rng.choice([6, 8, 12, 16, 24, 40])), left)
            pitch, left = np.clip(pitch + rng.integers(-5, 6), 38, 86), left - ticks
            notes = pitch + np.r_[0, rng.choice([-12, -5, 3, 4, 7, 10], rng.integers(chord), replace=False)]
            events += b"".join(bytes([0, 0x90, note, rng.integers(50, 120)]) for note in notes)
            events += bytes([ticks - 2, 0xB0, 123, 0, 2, 0xB0, 1, rng.integers(60)])
    events += bytes([0, 0xFF, 0x2F, 0])
    with tempfile.TemporaryDirectory() as folder:
        score, sound = Path(folder, "tunes.mid"), Path(folder, "tunes.wav")
        score.write_bytes(b"MThd\0\0\0\6\0\0\0\1\0\x18MTrk" + len(events).to_bytes(4) + events)
        subprocess.run(["fluidsynth", "-qni", "-R0", "-C0", "-r16000", "-F", sound, font, score], check=True)
        return np.array_split(decoded(sound, np.inf), len(programs))


def _noise(rng: np.random.Generator) -> np.ndarray:
    """Wind, fans, motors, rustling and crackle: shaped noise and hum whose level wanders."""
    length = 4 * BASE_RATE

    def wander(knots: int, depth: float, size: int = length) -> np.ndarray:
        return np.exp(np.interp(np.linspace(0, knots, size), np.arange(knots + 1), rng.normal(0, depth, knots + 1)))

    noise = rng.standard_normal(length) * (rng.random(length) < rng.choice([1, 1, 1, 0.02, 0.002]))
    if rng.random() < 0.3:
        phase = np.cumsum(rng.uniform(40, 250) * wander(3, rng.uniform(0, 0.05))) / BASE_RATE
        noise += rng.uniform(1, 20) * np.diff(np.floor(phase), prepend=0)
    spectrum = np.fft.rfft(noise)
    spectrum *= wander(rng.integers(3, 30), 1, len(spectrum)) / (30 + np.arange(len(spectrum))) ** rng.uniform(0, 1.2)
    return (np.fft.irfft(spectrum) * wander(rng.integers(2, 50), rng.uniform(0, 1.2))).astype(np.float32)


def _knock(rng: np.random.Generator) -> np.ndarray:
    """A burst of noise and a few damped modes."""
    seconds = np.arange(BASE_RATE // 2) / BASE_RATE
    hertz, decays = np.exp(rng.uniform(4.4, 8.6, (2, rng.integers(1, 12), 1)))
    modes = np.sin(2 * np.pi * hertz * seconds) * np.exp(-seconds * decays / 20) * rng.random(hertz.shape)
    burst = signal.lfilter([1], [1, -rng.uniform(0, 0.97)], rng.standard_normal(len(seconds)))
    knock = rng.random() * modes.sum(axis=0) + rng.random() * burst * np.exp(-seconds * rng.uniform(10, 200))
    return np.r_[np.zeros(320), knock].astype(np.float32)
