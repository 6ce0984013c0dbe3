"""Tests of the number of modes, and the modes themselves."""
