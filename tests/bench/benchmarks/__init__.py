"""One module for each benchmark, whose `run(settings)` returns its table."""
