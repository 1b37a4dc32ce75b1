"""Figures of merit, statistics of a class of images, and the measures of objects and lines."""
