"""Ways to compute a signature. base.py has their interface."""
