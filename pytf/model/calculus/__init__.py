"""Looking inside a model: its layers and its derivatives."""
