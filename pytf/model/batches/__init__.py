"""Splitting and merging the rows of a batch."""
