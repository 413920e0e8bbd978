"""SavedModels on disk: restoring one into a session, and writing one from it."""
