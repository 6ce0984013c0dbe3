"""Tables: reading them, one profile per column, and reports."""
