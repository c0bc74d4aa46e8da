"""Telling the user, once, that a session out of sight needs them or has come to rest."""
