"""Serving Octave's calls."""
