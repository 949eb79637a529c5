"""What the benchmarks share: the data, its protocols, timing and printing."""
