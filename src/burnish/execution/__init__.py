"""The runner: it applies a method to an image of any size, tile by tile, now or lazily."""
