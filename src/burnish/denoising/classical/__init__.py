"""The textbook filters, which papers use as baselines."""
