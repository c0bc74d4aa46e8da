"""A session in figures: its turns, ledgers, tools, commands, files and errors."""
