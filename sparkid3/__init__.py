"""ID3 decision trees and information-gain feature selection on Apache Spark."""
