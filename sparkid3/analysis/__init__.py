"""Questions about a DataFrame that need no estimator: gains, rankings, cross-validation."""
