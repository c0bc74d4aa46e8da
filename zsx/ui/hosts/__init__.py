"""Other machines in the app. Nothing here is imported until a host is set."""
