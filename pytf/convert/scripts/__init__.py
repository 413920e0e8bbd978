"""The converters. Each has `convert(folder, **settings)`, and runs in a process of its own."""
