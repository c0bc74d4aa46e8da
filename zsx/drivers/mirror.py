"""Copying a conversation from its agent's transcript into the session's own log."""

from zsx.drivers.transcripts import Transcripts
from zsx.store.journal import Journal


def catch_up(journal: Journal, transcripts: Transcripts) -> bool:
    """Between turns: take in what was said in the conversation outside this session, and say if there was any."""
    return False
