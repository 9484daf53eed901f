"""Bands, risk and tests for any estimator, and the one resampling loop under them."""
