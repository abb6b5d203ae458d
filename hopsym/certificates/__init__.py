"""Stability: proved, refuted or unknown."""

PROPERTIES = ("stable", "contracting", "minimum-phase")
"""What can be required of a system."""
