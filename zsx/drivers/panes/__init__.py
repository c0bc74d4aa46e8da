"""Driving an agent through its own interface, in a pane of a terminal multiplexer."""
