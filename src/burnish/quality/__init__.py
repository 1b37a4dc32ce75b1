"""Figures of merit: scores against a reference, and statistics of a class of images."""
