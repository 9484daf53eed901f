"""The tests and benchmarks. As a regular package, this is not hidden by a `tests` that some wheels install."""
