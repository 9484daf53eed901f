"""Density estimation under shape constraints."""
