"""Steering a fit toward what is required of it."""
