"""Formulas: which columns of a table to fit, and in which groups."""
