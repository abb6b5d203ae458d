"""Exact and ball arithmetic: the only source of anything called proved."""
