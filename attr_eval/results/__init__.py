"""A run on disk, and as the reports see it."""
