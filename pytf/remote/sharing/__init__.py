"""One object, used from several processes."""
