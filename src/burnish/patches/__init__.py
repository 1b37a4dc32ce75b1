"""The patch engine: match similar patches, shrink each group, and average the results."""
