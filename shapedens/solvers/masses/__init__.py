"""Giving adaptive kernels a shape. They stay where they are, and mass passes between them: a convex problem."""
