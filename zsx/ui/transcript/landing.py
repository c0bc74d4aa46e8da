"""Going straight to a hit that the search of all sessions found."""

from collections.abc import Iterator
from typing import NamedTuple

from zsx.core import events as ev
from zsx.core.gaps import gap_with
from zsx.store.phrases import flattened
from zsx.ui.transcript.document import ACTIVITY, Document, Position
from zsx.ui.transcript.messages import Fold
from zsx.ui.transcript.search import Hit, Search
from zsx.ui.transcript.viewport import Viewport

_FURTHEST_RESULT = 100  # entries after its call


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
    if gap_with(document.runtime.gaps, target.seq):  # rewound since it was found
        return None
    nearest = document.after(target.seq - 1)
    if target.call_id is None:
        return nearest
    own = None
    for key, result in _results_from(document, nearest):
        is_own = own is None and result.call_id == target.call_id
        own = key if is_own else own
        # Each command of a script has a result of its own.
        if (is_own or (own and result.exit_code is not None)) and target.text in flattened(result.subject):
            return key
    is_pending = any(tool.call.id == target.call_id for tool in document.runtime.pending_tools)
    return own or (ACTIVITY if is_pending else nearest)


def _results_from(document: Document, key: int | None) -> Iterator[tuple[int, ev.ToolResult]]:
    for _ in range(_FURTHEST_RESULT):
        if key is None:
            return
        if isinstance(event := document.event(key), ev.ToolResult):
            yield key, event
        key = document.after(key)
