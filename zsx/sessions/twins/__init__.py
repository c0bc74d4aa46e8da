"""A conversation that zsx drives is in its agent's files too. That watched session is its twin, and no row."""
