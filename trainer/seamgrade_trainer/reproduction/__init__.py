"""The experiments of Ioannis Mariolis's "A linear least squares framework for learning ordinal classes"."""
