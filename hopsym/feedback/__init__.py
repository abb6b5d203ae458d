"""Controllers and closed loops."""
