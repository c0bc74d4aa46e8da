"""The parts of the lessons screen."""
