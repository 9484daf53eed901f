"""Shapes by changing the weights of kernels that stay where they are: a search over quadratic programs."""
