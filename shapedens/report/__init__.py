"""Reports in HTML and PDF."""

SECTIONS = ("findings", "data", "estimate", "sharpening", "unimodality", "mise", "qq", "method")
