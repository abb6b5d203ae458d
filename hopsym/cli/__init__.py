"""The hopsym command: parse, call the API, print."""
