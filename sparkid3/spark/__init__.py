"""Everything that runs on Spark: columns, encoding, the two counters, prediction."""
