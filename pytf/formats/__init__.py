"""The kinds of model file, and the signatures that they offer."""
