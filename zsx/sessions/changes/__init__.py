"""What a session has changed, by file, and the user's comments on it."""
