"""Bandwidth selectors. All work with the Gaussian kernel; their results carry over to others."""
