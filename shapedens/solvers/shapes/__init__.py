"""Shapes as patterns of signs of derivatives: how to state, certify and linearise them."""
