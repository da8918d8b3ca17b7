"""The commands. A module imports Spark only once it needs it, so `--help` and `show` are quick."""
