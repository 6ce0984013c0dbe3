"""Kernel density estimates: a plain kernel sum, the objects that wrap one, and `KDE`."""
