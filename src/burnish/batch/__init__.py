"""Many files through one operation or recipe, for the command and the Batch widget alike."""
