"""Regression under a shape: a penalised spline, and the least change to it that has the shape."""
