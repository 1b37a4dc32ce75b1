"""Pictures for papers and talks: panels side by side, as a still or a loop."""
