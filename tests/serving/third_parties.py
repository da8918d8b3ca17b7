"""Warnings that MLflow's own code raises."""

MLFLOW_WARNINGS = [
    "ignore:.*Any type hint is inferred as AnyType",
    "ignore:codecs.open:DeprecationWarning",
    "ignore:Operation with range is deprecated",
]
