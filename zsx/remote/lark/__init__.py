"""What is Lark's own: its events, cards, limits and SDK."""
