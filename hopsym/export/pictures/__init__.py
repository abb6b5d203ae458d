"""The drawing behind `plot` and `draw_connectivity`."""
