"""Non-local means: one averaging kernel, and a distance between pixels for each method."""
