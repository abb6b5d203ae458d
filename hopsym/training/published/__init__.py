"""The trainers of the two papers."""
