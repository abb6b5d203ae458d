"""The trusted half: evidence is checked here, exactly or in balls, and never sought."""
