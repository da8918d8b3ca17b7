"""Entropy, significance, and the figures that judge a subset or a model."""
