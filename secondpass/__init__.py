"""Wiring: settings, root URLs, the command line and host operations."""
