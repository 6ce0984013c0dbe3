"""Compiled loops and their drivers: arrays in, arrays out; no options, no messages."""
