"""Workers, the turn-event queue, and the one API that front ends use."""
