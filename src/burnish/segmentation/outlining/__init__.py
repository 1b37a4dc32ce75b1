"""The outline of a region that the user has marked.

`growing` chooses a rough region, and `contour` settles its boundary. `corrections` says how far a
further mark reaches, `plane` puts these together, and `stack` follows the region through frames
and slices.

Constants that are said to be fitted were fitted on eight breast lesions in ultrasound, eleven
carotid scans, thirty nuclei, and simulated discs and vessels.
"""
