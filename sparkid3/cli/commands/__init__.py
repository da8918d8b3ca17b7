"""One module for each command. Each has a `run(job, settings)`."""
