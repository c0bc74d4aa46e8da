"""The parts of the Changes dialog."""
