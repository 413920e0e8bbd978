"""Building and reading graphs."""
