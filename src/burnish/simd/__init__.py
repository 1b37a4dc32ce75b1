"""Vectors of eight values for numba kernels, and the arithmetic on them."""
