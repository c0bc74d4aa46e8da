"""The streams that forking has joined, the removed ones among them."""

from zsx.core.events import SessionStarted
from zsx.store import codec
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


def origins(log: Log) -> dict[str, str]:
    """What each session that began as a copy was copied from."""
    rows = log.database.rows(
        "SELECT stream, seq, at, body FROM streams CROSS JOIN events ON stream = streams.id AND seq = 1"
        " WHERE kind IN ('session', 'removed') AND instr(CAST(body AS TEXT), '\"parent\"')"
    )
    openings = ((row[0], codec.record(*row).event) for row in rows)
    return {id: first.parent for id, first in openings if isinstance(first, SessionStarted) and first.parent}
