"""Summaries, findings, plots and documents."""

SECTIONS = ("findings", "data", "estimate", "sharpening", "unimodality", "mise", "qq", "method")
