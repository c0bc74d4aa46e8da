"""The native agent: the turn loop, subagents, reviews and lessons."""
