"""Denoising along time. Arrays here are `(colours, frames, slices, rows, columns)`."""
