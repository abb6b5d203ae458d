"""Relative order, and the gains behind it."""
