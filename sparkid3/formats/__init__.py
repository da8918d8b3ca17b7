"""The stored documents. Reading them needs no Spark and runs no code."""
