"""Other agents' files as zsx's own events: one package for each agent, and what they share."""
