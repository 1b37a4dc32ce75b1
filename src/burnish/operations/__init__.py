"""The public operations, one a file of the same name.

Each checks its input, estimates once, and hands a method to the executor.
"""
