import numpy as np
import pytest

from dsp.arrays import angle_between
from dsp.papers.primitives.histograms import SLOT_S, Histograms
from dsp.papers.primitives.peaks import talker_azimuths


def histograms(seconds, *bursts, cells=72, spread_deg=5):
    """Each burst is (time, azimuth, votes)."""
    counts = np.zeros((round(seconds / SLOT_S), cells), np.float32)
    for time, azimuth, count in bursts:
        bell = np.exp(-0.5 * (angle_between(np.arange(cells) * 360 / cells, azimuth) / spread_deg) ** 2)
        counts[round(time / SLOT_S)] += count * bell / bell.sum()
    return Histograms(counts, seconds)


def seats(histograms, fewest=0, most=16):
    return talker_azimuths(histograms, fewest=fewest, most=most, threshold=0.04).tolist()


@pytest.mark.parametrize("azimuth", [0, 5, 125, 355])
def test_a_talker_on_a_cells_edge_is_one_talker(azimuth):
    assert seats(histograms(5, (1, azimuth, 1000), cells=36)) == [azimuth]


def test_a_talker_who_drifts_through_the_front_is_one_talker():
    assert seats(histograms(30, *((5 * block + 1, 350 + 4 * block, 1000) for block in range(6)))) == [0]


def test_a_reflection_under_the_threshold_is_no_talker():
    assert seats(histograms(5, (1, 40, 5000), (1, 220, 150), (3, 130, 400))) == [40, 130]


def test_an_hour_keeps_one_sentence_and_drops_chance_peaks():
    regular = [(time, 40, 3000) for time in range(1, 3600, 10)]
    chance = [(time, 300, 60) for time in (106, 1206, 2506)]
    assert seats(histograms(3600, *regular, *chance, (3006, 170, 2000))) == [40, 170]


def test_a_stated_count_finds_a_talker_on_anothers_shoulder():
    merged = histograms(5, (1, 40, 1000), (2, 56, 500), spread_deg=7)
    assert len(seats(merged)) == 1
    assert seats(merged, fewest=2) == pytest.approx([40, 56], abs=6)
