"""Columns as the algorithms see them: their values, counts, bins and codes."""
