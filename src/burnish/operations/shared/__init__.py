"""What operations have in common: their description, their inputs and their record."""
