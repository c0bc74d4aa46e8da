"""The streams that forking has joined, the removed ones among them."""

from zsx.store.log import Log, Stream

_FAMILY = """
    WITH RECURSIVE
        above (id, parent) AS (
            SELECT id, parent FROM streams WHERE id = ?
            UNION SELECT streams.id, streams.parent FROM streams JOIN above ON streams.id = above.parent
        ),
        family (id) AS (
            SELECT id FROM above
            UNION SELECT streams.id FROM streams JOIN family ON streams.parent = family.id
        )
    SELECT id, kind, head, owner, parent, base FROM streams WHERE id IN family"""


def relatives(log: Log, stream: str) -> list[Stream]:
    """With the stream itself. One that was removed, and is kept for its forks, has the kind `removed`."""
    return [Stream(*row) for row in log.database.rows(_FAMILY, (stream,))]
