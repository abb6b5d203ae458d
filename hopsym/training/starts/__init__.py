"""Initial guesses of the unknowns."""
