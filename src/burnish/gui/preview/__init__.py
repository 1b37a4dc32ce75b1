"""Seeing before running: the live preview, the forecast of time and size, and Try all."""
