"""Shapes by changing the weights of kernels that stay where they are: a quadratic program for each set of turns."""
