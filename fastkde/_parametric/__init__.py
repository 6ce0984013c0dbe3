"""Families, mixtures, Bayesian normal fits and advice on transforms."""
