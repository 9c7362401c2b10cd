import numpy as np
import pytest

from dsp.arrays import BFormat, Omnis, angle_between, unit_vectors
from dsp.papers.primitives.bearings import bearings


@pytest.mark.parametrize("array", [BFormat(), Omnis.triangle(4)])
@pytest.mark.parametrize("elevation_deg", [0, 50])
def test_a_plane_wave_gives_its_azimuth_from_any_height(array, elevation_deg):
    azimuths, hertz = np.arange(0, 360, 25), np.array([100.0, 1000, 4200])
    spectra = (1 - 2j) * array.steering(hertz, unit_vectors(azimuths, elevation_deg)).T
    assert angle_between(np.angle(bearings(spectra, array, hertz), deg=True), azimuths).max() < 0.01
