"""Choosing a network from logs alone."""

SECONDS = 600.0  # for a search, by default
