"""How values were recorded: rounding, heaps, overdispersion, atoms and whole numbers."""
