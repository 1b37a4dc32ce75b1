"""Non-local means: one kernel, and the distances between pixels that the methods give it."""
