"""Graphs of TensorFlow 1 that come without a signature."""
