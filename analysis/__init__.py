"""Benchmarks and reproductions. Run each as `python -m analysis.NAME`."""
