"""Choosing how much to smooth: bandwidth rules and cross-validation."""
