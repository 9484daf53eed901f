"""Maximum-likelihood estimators: arrays in, an exact density and its diagnostics out."""
