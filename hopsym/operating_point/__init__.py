"""Where a system rests, and its linearisation there."""
