"""Arrays, frames and formulas, turned into one checked Sample."""
