"""Trees and results as text, SQL, JSON, pictures and web pages. Nothing here needs Spark."""
