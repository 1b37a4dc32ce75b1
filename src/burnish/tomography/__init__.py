"""CT, from counts to slices: `normalising` gives line integrals, and `methods` invert them."""
