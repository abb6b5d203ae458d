"""Logged experiments, from files and arrays."""
