"""What a system's structure implies."""
