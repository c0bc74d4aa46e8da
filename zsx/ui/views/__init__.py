"""The parts of the main screen, each a function from the desk to rows."""
