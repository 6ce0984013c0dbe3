"""Saved fits. docs/files.md describes the format."""
