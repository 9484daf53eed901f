"""Optimisers. Each takes a `Sample` and a constraint, and gives a `Solution`."""
