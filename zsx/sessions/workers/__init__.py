"""A session's worker, where it runs, and the socket between it and its clients."""
