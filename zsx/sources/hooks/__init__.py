"""Other agents' own hooks, which tell what their transcripts do not: that a session waits for the user."""
