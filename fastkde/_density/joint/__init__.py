"""Estimates in several dimensions."""
