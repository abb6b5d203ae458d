"""Accessibility, observability and linearisability."""
