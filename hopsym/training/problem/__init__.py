"""A system and its logs as a least-squares problem."""
