"""Keeping grades right: collection, the reference check, the drift alarm and disputes."""
