"""Floating-point evaluation: numpy functions, the compiled kernel and simulation."""

WARMUP = 50  # rows. It is here so that the command line can show it without loading numpy.
