"""Optimisers. Each takes weighted points and a constraint, and gives a `Solution`."""
