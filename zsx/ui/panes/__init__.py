"""A pane's live screen, beside its transcript."""
