"""Observations to talkers. This stage sees no audio."""
