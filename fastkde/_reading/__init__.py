"""Reads files as tables. Only the command uses it."""
