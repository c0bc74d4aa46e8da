"""Settings, folders and theme files."""
