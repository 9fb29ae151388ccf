"""The grading path as pure functions on arrays: frame, seam, straightened patch, features."""
