"""The pytf command."""
