"""How values were recorded: rounding, heaps, lumps, atoms and censoring."""
