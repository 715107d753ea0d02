"""Programs that take several commands to measure one thing, each on a member of its own."""
