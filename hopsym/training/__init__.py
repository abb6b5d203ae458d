"""Fitting a system to logs."""
