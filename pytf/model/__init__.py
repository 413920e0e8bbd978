"""TFModel and what it can do with a model file."""
