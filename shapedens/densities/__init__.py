"""Fitted curves: evaluate, integrate, invert and sample them."""
