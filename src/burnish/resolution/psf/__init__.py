"""Point spread functions: computed from optics, averaged from beads, or given and tidied."""
