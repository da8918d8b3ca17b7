"""The algorithms and their data structures. Nothing here imports Spark."""
