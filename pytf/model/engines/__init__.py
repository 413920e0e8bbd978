"""Ways to compute a signature, one a file, behind the interface in base.py."""
