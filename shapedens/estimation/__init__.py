"""From a recipe and a sample to an estimate: the table of methods, and the steps around a solver."""
