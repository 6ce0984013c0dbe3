"""The default estimate of several columns."""
