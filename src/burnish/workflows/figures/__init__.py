"""Figures for papers and talks: panels on a page, as a still or a movie."""
