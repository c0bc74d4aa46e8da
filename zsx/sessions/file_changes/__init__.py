"""Learning which files have changed: from inotify, from FSEvents, or by polling."""
