"""TensorFlow's C API and protobuf messages, without importing tensorflow."""
