"""Tests and counts of modes, and the scale space."""
