"""Training the live weights, and the other uses of a Keras model that inference leaves out."""
