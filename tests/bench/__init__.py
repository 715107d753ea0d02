"""Runs the same work on Headrace, on its peers and in bare loops, and compares them."""

# How many cores each contender is asked to use.
WORKERS = 2
