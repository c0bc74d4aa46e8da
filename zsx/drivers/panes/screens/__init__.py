"""Reading an agent's terminal screen, and typing at it."""
