"""Forks, the family that they make, what differs between two, and moving through a session's past."""
