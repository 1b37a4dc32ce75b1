"""Work on images of any size: one `grid` cuts them into blocks, and one `executor` runs those.

`methods`, `slabs`, `labelling` and `storing` only choose a grid and say what is done to a block.
"""
