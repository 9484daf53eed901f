"""The presenter of a density of one column, and the facts, findings, plots and sections that it is made of."""
