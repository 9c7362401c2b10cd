"""One block to its sources: directions, WPE and the Gaussian model. Only this stage sees spectra."""
