"""The public operations: each checks input, estimates once, and hands a method to the runner."""
