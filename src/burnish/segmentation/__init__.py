"""Segmentation: a smooth background, the sparse foreground above it, its objects and their sizes.

`model` estimates the structures' size and polarity, `decomposition` subtracts the background,
`threshold` marks the foreground, `numbering` labels its connected objects, and `objects` measures
them.
"""
