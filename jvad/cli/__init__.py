"""Argument parsing and printing. Commands import their workflow when run, to start fast."""
