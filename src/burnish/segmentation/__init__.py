"""Segmentation: a smooth background, the sparse foreground above it, and its objects.

`structures` guesses what an image shows, `model` measures that, and `decomposition` subtracts the
background. `blobs` then finds nuclei on a `component_tree`, `threshold` finds tubes, and
`splitting` parts what touches. `outlining` grows one region from a click, and `objects` measures.
"""
