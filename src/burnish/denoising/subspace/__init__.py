"""Methods that learn a subspace from the patches of each region."""
