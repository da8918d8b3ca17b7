"""Writing a table's rows: as files, or as a Delta table."""
