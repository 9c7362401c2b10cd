"""The separation library. Its entry points are `separate` and `edit` in `dsp.pipeline`.

Axes are (channels, samples) and (channels, bins, frames). Times are seconds. Azimuth is degrees
counter-clockwise from the front. Nothing is imported here, so the light modules stay light.
"""
