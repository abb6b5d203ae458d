"""Floating-point evaluation: numpy functions, the compiled kernel and simulation."""
