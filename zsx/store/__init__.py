"""The event log, its checkpoints and its migrations: all of zsx's SQL."""
