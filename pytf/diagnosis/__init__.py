"""`pytf.doctor`: checking an installation."""
