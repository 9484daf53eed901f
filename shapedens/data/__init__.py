"""Arrays, frames, formulas and files, turned into one checked Sample."""
