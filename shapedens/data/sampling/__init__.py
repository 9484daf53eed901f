"""How the rows were sampled. Every variance of a weighted figure, and every resample, comes from here."""
