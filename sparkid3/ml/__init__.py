"""Estimators, models and the evaluator for pyspark.ml."""
