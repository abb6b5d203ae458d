"""Stability: proved, refuted or unknown."""
