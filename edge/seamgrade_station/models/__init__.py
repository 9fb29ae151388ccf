"""The models that a station holds: updates, recipes, shadows, and going back."""
