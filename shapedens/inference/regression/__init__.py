"""Bands and tests for a regression curve."""
