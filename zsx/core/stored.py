"""What all logged events have in common."""

from msgspec import Struct


class Stored(Struct, frozen=True, tag_field="type", gc=False):
    """An event that is logged before anyone sees it. It is in no cycle, so the collector need not see it."""
