"""Densities: kernel sums, the objects that wrap one, and their grids, quantiles and peaks."""
