"""Every result, in SQLite, and the pictures worth keeping."""
