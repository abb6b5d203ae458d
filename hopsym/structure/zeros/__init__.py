"""Zero dynamics and the normal form."""
