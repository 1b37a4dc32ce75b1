"""Segmentation: a smooth background, the sparse foreground above it, its objects and their sizes.

`survey` measures how an image models, `decomposition` takes the background away, `threshold` says
what is left, and `numbering` joins that into objects.
"""
