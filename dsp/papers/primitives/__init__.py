"""What the papers' methods share. Spectra are (channels, bins, frames) and masks (talkers, bins, frames)."""
