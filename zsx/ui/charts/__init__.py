"""Drawing what was spent."""
