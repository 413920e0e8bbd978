"""Work that only TensorFlow's Python API can do, run in a subprocess and cached."""
