"""Expressions: names, reading, printing, walking and differentiating."""
