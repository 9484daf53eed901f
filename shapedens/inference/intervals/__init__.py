"""Confidence intervals for the figures that a client asks for."""
