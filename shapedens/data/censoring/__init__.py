"""Rows that are intervals: their most likely distribution, and a smoothed one."""
