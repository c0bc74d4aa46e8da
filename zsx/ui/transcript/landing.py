"""Going straight to a hit that the search of all sessions found."""

from typing import NamedTuple

from zsx.core import events as ev
from zsx.ui.transcript.document import ACTIVITY, Document, Position
from zsx.ui.transcript.messages import Fold
from zsx.ui.transcript.search import Hit, Search
from zsx.ui.transcript.viewport import Viewport

_FURTHEST_RESULT = 200  # entries after its call


class Target(NamedTuple):
    seq: int
    call_id: str | None  # set when the text is in one of that message's calls
    text: str


def land(viewport: Viewport, target: Target) -> Search:
    """Unfold the entry as far as it takes to show the text, and scroll to that."""
    document, place = viewport.document, viewport.place
    if (key := _entry_of(document, target)) is None:
        viewport.go(None)
        return Search(target.text)
    search = Search.as_drawn(target.text, document.entry(key, Fold.FULL).lines)
    least = document.fold(key)
    if least is Fold.CLOSED and isinstance(document.event(key), ev.ToolResult | ev.SystemNote):
        least = Fold.CAPPED
    place.folds[key] = least
    for fold in (least, Fold.FULL):
        if pieces := next(search.hits(document.entry(key, fold).lines), None):
            place.folds[key], search.hit = fold, Hit(key, 0, pieces[0], None)
            break
    place.cursor = key
    viewport.go_near(search.hit.position if search.hit else Position(key, 0))
    return search


def _entry_of(document: Document, target: Target) -> int | None:
    """A call is drawn with its result, or while it has none, among the activity at the end."""
    nearest = key = document.after(target.seq - 1)
    if target.call_id is None:
        return nearest
    for _ in range(_FURTHEST_RESULT):
        if key is None:
            break
        if isinstance(event := document.event(key), ev.ToolResult) and event.call_id == target.call_id:
            return key
        key = document.after(key)
    is_pending = any(tool.call.id == target.call_id for tool in document.runtime.pending_tools)
    return ACTIVITY if is_pending else nearest
