"""The compiled loops, each written for one frequency and run on many at once."""
