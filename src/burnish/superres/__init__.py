"""Super-resolution and inpainting: pixels that were never measured, from those that were."""
