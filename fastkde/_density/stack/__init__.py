"""The automatic estimate of a table: mixtures in several coordinates, with weights."""
