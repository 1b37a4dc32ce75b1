"""Gaussian scale mixtures: a wavelet band is a Gaussian field times a hidden multiplier."""
