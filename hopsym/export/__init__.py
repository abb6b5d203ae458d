"""Systems and results in other tools' forms."""
