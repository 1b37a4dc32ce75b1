"""Methods that shrink the coefficients of a fixed transform."""
