"""What all logged events have in common."""

from msgspec import Struct


class Stored(Struct, frozen=True, tag_field="type"):
    """An event that is logged before anyone sees it."""
