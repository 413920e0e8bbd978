"""Computing in double precision."""
