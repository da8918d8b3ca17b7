"""The default engine: tasks count blocks of rows with pyarrow and numpy."""
