"""The mean integrated squared error, by simulation and by cross-validation."""
