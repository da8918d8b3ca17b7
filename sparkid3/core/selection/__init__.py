"""Subset search, and the evaluators that steer it."""
