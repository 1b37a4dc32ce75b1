"""Many steps or many files: recipes, batches, figures, previews, and trying all methods."""
