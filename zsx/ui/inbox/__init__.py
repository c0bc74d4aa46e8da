"""The parts of the inbox."""
