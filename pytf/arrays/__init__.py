"""The array rules: how a user's value becomes the type and shape that a tensor needs."""
