"""What every layer needs: errors, public objects, argument checks and the current caller."""
