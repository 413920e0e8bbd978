"""Access to the core from Octave and from other processes."""
