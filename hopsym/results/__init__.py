"""What every result is made of, and how that becomes text and LaTeX."""
