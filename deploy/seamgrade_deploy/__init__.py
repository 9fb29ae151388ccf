"""Keys, signed updates, fleet status and installing on a Pi."""
