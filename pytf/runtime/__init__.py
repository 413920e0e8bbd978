"""Graphs, sessions, tensors and eager ops."""
