"""Training examples: clips strung together, then marred as a room and the separation mar them."""

import numpy as np
from scipy import signal

from dsp.describe.speech_detector import BANDS, features, mel_power

FRAMES = 160
VOICE_SHARES = {"prompts": 0.22, "dialogue": 0.42, "words": 0.26, "whispers": 0.07, "laughs": 0.03}
SOUND_SHARES = {
    "music": 0.25,
    "loops": 0.04,
    "instruments": 0.2,
    "animals": 0.2,
    "things": 0.15,
    "noises": 0.11,
    "knocks": 0.05,
}


class Examples:
    def __init__(self, spectra: dict[str, list[np.ndarray]], rng: np.random.Generator) -> None:
        self._spectra = {kind: [_trimmed(clip) for clip in clips] for kind, clips in spectra.items()}
        self._rng = rng
        self._hiss = mel_power(rng.standard_normal(1_000_000, np.float32))
        self._hiss /= self._hiss.mean(axis=0)
        self._blotches = signal.convolve2d(rng.standard_normal((9000, BANDS)), np.ones((4, 2)) / 8**0.5, "same")

    def draw(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Features, whether each frame is speech, and how much each frame counts."""
        rng, main = self._rng, self._rng.random()
        silence = np.zeros((FRAMES, BANDS), np.float32)
        # A source holds one of the two, often with a leak of the other, or both alike.
        leak = 10 ** rng.uniform(-3.5, -1.2) * (rng.random() < 0.5)
        voice_gain, sound_gain = (1, leak * 3) if main < 0.44 else (leak, 1) if main < 0.9 else (1, rng.uniform(0.1, 2))
        voice = voice_gain * self._heard(VOICE_SHARES) if voice_gain else silence
        sound = sound_gain * self._heard(SOUND_SHARES) if sound_gain else silence
        noise = self._excerpt(self._hiss) * self._colour(2) * 10 ** rng.uniform(-6.5, -2.4)
        power = voice + sound + noise
        if rng.random() < 0.75:
            power = self._separated(power, noise.mean(axis=0))
        if rng.random() < 0.2:
            power[:, rng.integers(42, BANDS) :] *= 1e-5

        said, made = (np.convolve(one.sum(axis=1), np.hanning(21), "same") for one in (voice, sound))
        ratio = said / (made + 1e-9)
        total = np.convolve((voice + sound).sum(axis=1), np.hanning(7), "same")
        counts = np.minimum(total / (0.03 * total.max() + 1e-9), 1) * ((ratio > 0.4) | (ratio < 0.1))
        return features(power.astype(np.float32)), ratio > 0.2, counts

    def _separated(self, power: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Dereverberation takes away what lingers, the Wiener filter leaves blotches, and long frames smear."""
        rng = self._rng
        lingering = np.vstack([np.zeros((3, BANDS)), power[:-3]]) * rng.uniform(0, 1) * (rng.random() < 0.5)
        rival = noise * rng.uniform(0.3, 10) + lingering + power * rng.uniform(0, 1) ** 2
        rival = rival * np.exp(self._excerpt(self._blotches) * rng.uniform(0, 1.8))
        power = power * (power / (power + rival)) ** 2
        return power + rng.uniform(0, 0.25) * (np.roll(power, 1, axis=0) + np.roll(power, -1, axis=0))

    def _heard(self, shares: dict[str, float]) -> np.ndarray:
        rng = self._rng
        clips = self._spectra[rng.choice(list(shares), p=list(shares.values()))]
        power, clip = np.zeros((FRAMES, BANDS), np.float32), clips[rng.integers(len(clips))]
        start, longest_pause = rng.integers(FRAMES // 2) * (rng.random() < 0.5), rng.choice([3, 15, 50, FRAMES])
        brief = rng.random() < 0.15
        while start < FRAMES:
            part = clip[rng.integers(max(len(clip) - (30 if brief else FRAMES), 1)) :]
            part = part[: min(rng.integers(18, 40) if brief else FRAMES, FRAMES - start)]
            power[start : start + len(part)] += part * rng.uniform(0.4, 1)
            start += len(part) + rng.integers(longest_pause)
            if rng.random() < 0.4:
                clip = clips[rng.integers(len(clips))]
        decay = 10 ** (-6 * 0.02 / rng.uniform(0.15, 0.8))
        tail = signal.lfilter([0, 1 - decay], [1, -decay], power, axis=0) * self._excerpt(self._hiss)
        power = (power + tail * 10 ** rng.uniform(-2.2, 0.4)) * self._colour(1)
        return power / (power.sum(axis=1).max() + 1e-30)

    def _colour(self, depth: float) -> np.ndarray:
        rng, bands = self._rng, np.linspace(0, 1, BANDS)
        curve = np.interp(bands, np.linspace(0, 1, 7), rng.normal(0, 0.8 * depth, 7)) + rng.normal(0, 0.35, BANDS)
        low_cut = np.minimum(np.arange(BANDS) - rng.uniform(-10, 11), 0)
        return np.exp(curve + rng.normal(-0.5, 1.3) * depth * bands + low_cut)

    def _excerpt(self, frames: np.ndarray) -> np.ndarray:
        return frames[self._rng.integers(len(frames) - FRAMES) :][:FRAMES]


def _trimmed(clip: np.ndarray) -> np.ndarray:
    total = clip.sum(axis=1)
    loud = np.flatnonzero(total >= 1e-3 * total.max())
    return clip[max(loud[0] - 1, 0) : loud[-1] + 2] / (total.max() + 1e-30)
