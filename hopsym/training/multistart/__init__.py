"""The default trainer: Levenberg-Marquardt from many starts."""
