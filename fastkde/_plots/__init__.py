"""Draws arrays and result records. Matplotlib is imported only when something is drawn."""
