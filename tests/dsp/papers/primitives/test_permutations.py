import numpy as np

from dsp.papers.primitives.permutations import aligned_orders, reordered


def test_shuffled_bins_get_one_order():
    rng, bins, talkers = np.random.default_rng(0), 129, 4
    shares = rng.random((talkers, 200)) + 2 * rng.random((bins, talkers, 200))
    shuffles = rng.permuted(np.tile(np.arange(talkers), (bins, 1)), axis=1)
    orders = aligned_orders(reordered(shares, shuffles), np.linspace(0, 8000, bins))
    restored = reordered(shuffles, orders)
    assert np.all(restored == restored[0])
