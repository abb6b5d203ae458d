"""Systems from keywords and TOML files, and back."""
