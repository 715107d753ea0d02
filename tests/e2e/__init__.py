"""End-to-end tests: the built command line, used as a person would."""
