"""One profile for each column of a table, its wording, and the report."""
