"""Other agents' sessions: finding their files, indexing them, and following them live."""
