"""The parts of the statistics view."""
