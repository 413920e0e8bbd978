"""Running graphs: sessions, callables, tensors and eager ops."""
