"""Noise: measuring it, describing it, and making it."""
