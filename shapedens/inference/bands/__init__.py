"""Confidence bands and the interval for the mode, around a local fit."""
