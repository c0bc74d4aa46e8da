"""The transcript: one widget that draws only the rows on screen, however long the session is."""

from collections.abc import Callable
from functools import partial

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from zsx.core import events as ev
from zsx.core.runtime import SessionRuntime
from zsx.core.text import terminal_safe
from zsx.ui.layout.lines import BLANK
from zsx.ui.layout.tree import last_code, parse_blocks
from zsx.ui.marks import within
from zsx.ui.palette import Palette
from zsx.ui.transcript.document import END, REPLY, Document, Place
from zsx.ui.transcript.entries import Look
from zsx.ui.transcript.landing import Target, land
from zsx.ui.transcript.messages import Fold, source_text
from zsx.ui.transcript.paging import MessageSource, Pager
from zsx.ui.transcript.painting import MORE_BELOW, PADDING, Paint, paints, strip_of
from zsx.ui.transcript.search import Search
from zsx.ui.transcript.selection import Selection, Spot
from zsx.ui.transcript.viewport import Viewport

_DOCUMENTS_KEPT = 4
_PAST = ""  # in place of a session's id
_LEAST_WIDTH = 10
_WHEEL_LINES = 3
_EMPTY = Paint(BLANK)


class TranscriptView(Widget, can_focus=True):
    """It paints its whole region itself, so CSS padding and borders belong on a parent."""

    DEFAULT_CSS = "TranscriptView { width: 1fr; height: 1fr; }"
    ALLOW_SELECT = False
    FOCUS_ON_CLICK = False

    class OpenSubagent(Message):
        def __init__(self, id: str) -> None:
            super().__init__()
            self.id = id

    class Selected(Message):
        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    def __init__(self, palette: Palette, source: MessageSource, id: str | None = None) -> None:
        super().__init__(id=id)
        self._palette, self._source = palette, source
        self.has_keyboard: Callable[[], bool] = lambda: True  # focus follows the keys only a moment later
        self.pager_of: Callable[[SessionRuntime], Pager | None] = lambda _: None  # for another machine's
        self._runtime: SessionRuntime | None = None
        self._now = 0
        self._is_past = False
        self._places: dict[str, Place] = {}
        self._documents: dict[str, Document] = {}  # the least recently shown first
        self._viewport: Viewport | None = None  # None without a session, or before there is a size
        self._columns = self._height = 0
        self._paints: list[Paint] = []
        self._strips: dict[int, Strip] = {}
        self._search: Search | None = None
        self._target: Target | None = None  # where to land, once there is a viewport
        self._has_landed = False  # the search is a target's, and no dialog will clear it
        self._selection: Selection | None = None
        self._pressed: Spot | None = None

    def show(self, runtime: SessionRuntime | None) -> None:
        if runtime is not None:
            place = self._places.setdefault(runtime.id, Place())
            if runtime.unread:
                place.read_seq = runtime.read_seq
            elif self._runtime is None or self._runtime.id != runtime.id:
                place.read_seq = None
        if runtime is not self._runtime:
            self._runtime, self._search, self._target, self._is_past = runtime, None, None, False
            self._open()
        else:
            self._update()

    def show_past(self, runtime: SessionRuntime) -> None:
        """Its end, with the clock stopped there. The live session keeps its own place."""
        folds = self._places[_PAST] if self._is_past else Place()
        self._places[_PAST] = Place(folds=folds.folds, folds_before_all=folds.folds_before_all)
        self._runtime, self._search, self._target, self._is_past = runtime, None, None, True
        self._open()

    def forget(self, session_id: str) -> None:
        if self._runtime and self._runtime.id == session_id:
            self.show(None)
        self._places.pop(session_id, None)
        self._documents.pop(session_id, None)

    def sync(self, now_ms: int) -> None:
        self._now = now_ms
        self._update()
        if self._target:
            self.land_on(self._target)

    def set_palette(self, palette: Palette) -> None:
        self._palette = palette
        self._open()

    def scroll_lines(self, n: int) -> None:
        self._target = None
        if viewport := self._whole_viewport() if n < 0 else self._viewport:
            viewport.scroll(n)
            self._paint()

    def scroll_pages(self, n: int) -> None:
        self.scroll_lines(n * max(1, self._height - 2))

    def go_top(self) -> None:
        if viewport := self._whole_viewport():
            viewport.go_top()
            viewport.place.cursor = 0
            self._paint()

    def go_bottom(self) -> None:
        if viewport := self._viewport:
            viewport.go(None)
            viewport.place.cursor = None
            self._paint()

    def move_cursor(self, n: int) -> None:
        if viewport := self._whole_viewport():
            for _ in range(abs(n)):
                viewport.step_cursor(down=n > 0)
            self._paint()

    @property
    def cursor_seq(self) -> int | None:
        """Of the cursor's entry, while the transcript has the keyboard. What is still live has the last seq."""
        if not (self._viewport and self.has_keyboard()) or (key := self._viewport.current()) is None:
            return None
        return min(key, self._viewport.document.runtime.seq)

    def toggle_current(self) -> None:
        """Closed opens, capped shows the rest, and whole closes."""
        if (viewport := self._whole_viewport()) and (key := viewport.current()) is not None:
            viewport.place.cursor = key
            self._toggle(viewport, key, show_rest=viewport.document.entry(key).more is not None)

    def toggle_all(self) -> None:
        if self._viewport:
            self._viewport.toggle_all()
            self._selection = None
            self._update()

    @property
    def has_selection(self) -> bool:
        return self._selection is not None

    def clear_selection(self) -> None:
        self._selection = None
        self._paint()

    def copy_text(self) -> str | None:
        if self._selection and self._viewport:
            return self._selection.text(self._viewport.document)
        event = self._event_to_copy()
        return (terminal_safe(source_text(event)) or None) if event else None

    def copy_code(self) -> str | None:
        event = self._event_to_copy()
        return last_code(parse_blocks(terminal_safe(source_text(event)).split("\n"))) if event else None

    async def find(self, text: str, backwards: bool = True, again: bool = False) -> bool:
        viewport = self._whole_viewport()
        if not text or viewport is None or not viewport.rows:
            self.clear_search()
            return False
        search = Search(text)
        if again and self._search and self._search.text == text:
            search.hit = self._search.hit
        self._search, self._has_landed = search, False
        origin = viewport.rows[-1 if backwards else 0].position
        hit = await search.next_hit(viewport.document, self._source, origin, backwards)
        if self._search is not search:  # cleared, or overtaken by another search or session
            return False
        if self._viewport is not viewport:  # laid out anew, so the hit's line is no longer right
            return await self.find(text, backwards, again)
        search.hit = hit
        if hit:
            viewport.place.cursor = hit.key
            if hit.fold:
                viewport.set_fold(hit.key, hit.fold)
                self._selection = None
            self._update()
            viewport.reveal(hit.position)
        self._paint()
        return hit is not None

    def land_on(self, target: Target) -> None:
        """Its text stays marked until the keyboard leaves the transcript."""
        self._target = None if self._viewport else target
        if viewport := self._whole_viewport():
            document, misses = viewport.document, viewport.document.pager.misses
            self._search, self._has_landed, self._selection = land(viewport, target), True, None
            is_unsent = document.runtime.host and not document.runtime.seq
            self._target = target if is_unsent or document.pager.misses != misses else None
            self._update()

    def clear_search(self) -> None:
        self._search, self._target, self._has_landed = None, None, False
        self._paint()

    def render_lines(self, crop: Region) -> list[Strip]:
        strips = [self.render_line(y) for y in crop.line_range]
        if crop.column_span == (0, self._columns):
            return strips
        return [strip.crop_extend(crop.x, crop.right, self._palette.on_background) for strip in strips]

    def render_line(self, y: int) -> Strip:
        if y not in self._strips:
            paint = self._paints[y] if 0 <= y < len(self._paints) else _EMPTY
            self._strips[y] = strip_of(paint, self._columns, self._palette)
        return self._strips[y]

    def on_resize(self, event: events.Resize) -> None:
        width, height = event.size
        if width and height and (width, height) != (self._columns, self._height):
            self._columns, self._height = width, height
            self._open()

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        if self._has_landed and not _has_focus and self.app.app_focus:
            self.clear_search()
        self._paint()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -_WHEEL_LINES)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, _WHEEL_LINES)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button != 1 or not (viewport := self._whole_viewport()):
            return
        self.clear_selection()
        on_marker = event.y == self._height - 1 and event.x >= self._columns - PADDING - len(MORE_BELOW)
        if on_marker and viewport.place.top:
            self.go_bottom()
        elif pressed := self._spot(event):
            self._pressed = pressed
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._pressed:
            # Dragging past an edge scrolls by as far as the pointer is beyond it.
            self.scroll_lines(min(0, event.y) + max(0, event.y - self._height + 1))
            self._drag(event)

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self._drag(event)
        pressed, self._pressed = self._pressed, None
        self.release_mouse()
        if not pressed or not (viewport := self._viewport):
            return
        if self._selection:
            if text := self._selection.text(viewport.document):
                self.post_message(self.Selected(text))
            else:
                self.clear_selection()
        elif event.y < len(viewport.rows):
            key, line = pressed.position
            entry = viewport.document.entry(key)
            viewport.place.cursor = key
            if line == entry.more or 0 <= line < entry.handle:
                self._toggle(viewport, key, show_rest=line == entry.more)
            self._paint()

    def _wheel(self, event: events.MouseEvent, lines: int) -> None:
        event.stop()
        self.scroll_lines(lines)
        self._drag(event)

    def _drag(self, event: events.MouseEvent) -> None:
        if self._pressed and (spot := self._spot(event)) and (self._selection or spot != self._pressed):
            self._selection = Selection(self._pressed, spot)
            self._paint()

    def _spot(self, event: events.MouseEvent) -> Spot | None:
        if not self._viewport or not (rows := self._viewport.rows):
            return None
        if event.y >= len(rows):
            return Spot(rows[-1].position, self._columns)
        return Spot(rows[max(0, event.y)].position, event.x - PADDING)

    def _toggle(self, viewport: Viewport, key: int, show_rest: bool) -> None:
        document = viewport.document
        event = document.event(key)
        if isinstance(event, ev.ToolResult) and event.subagent and not show_rest:
            self.post_message(self.OpenSubagent(event.subagent))
        elif document.entry(key).handle:
            opened = Fold.CAPPED if document.fold(key) is Fold.CLOSED else Fold.CLOSED
            viewport.set_fold(key, Fold.FULL if show_rest else opened)
            self._selection = None
            self._update()

    def _event_to_copy(self) -> ev.TurnEvent | None:
        if not (viewport := self._viewport):
            return None
        document = viewport.document
        if self.has_focus and (key := viewport.current()) and (event := document.event(key)):
            return event
        key = END
        while (key := document.before(key)) is not None:
            if isinstance(event := document.event(key), ev.AssistantMessage) and event.text.strip():
                return event
        return None

    def _open(self) -> None:
        """Start over from the session, size and palette as they now are."""
        if self._viewport:
            self._viewport.note_depth()
        self._viewport = self._selection = self._pressed = None
        if self._runtime and self._height:
            self._viewport = viewport = Viewport(self._document(self._runtime), self._height)
            viewport.document.abridge(None if viewport.place.top or self._search else self._height)
            viewport.document.sync(0 if self._is_past else self._now)
            viewport.restore_depth()
            viewport.compose()
        self._paints, self._strips = [], {}
        if self._target:
            self.land_on(self._target)
        self._paint()
        self.refresh()

    def _whole_viewport(self) -> Viewport | None:
        """For whatever may leave the end, or hold a position."""
        if self._viewport and self._viewport.document.abridge(None):
            self._update()
        return self._viewport

    def _document(self, runtime: SessionRuntime) -> Document:
        width = max(_LEAST_WIDTH, self._columns - 2 * PADDING)
        key = _PAST if self._is_past else runtime.id
        document = self._documents.pop(key, None)
        is_current = document and document.runtime is runtime and document.look.width == width
        if not (document and is_current and document.look.palette is self._palette):
            look = Look(width, self._palette, partial(within, runtime))
            document = Document(runtime, self._source, self._places[key], look, self.pager_of(runtime))
        self._documents[key] = document
        if len(self._documents) > _DOCUMENTS_KEPT:
            del self._documents[next(iter(self._documents))]
        return document

    def _update(self) -> None:
        if not (viewport := self._viewport):
            return
        if (key := viewport.document.sync(0 if self._is_past else self._now)) is not None:
            self._selection = self._selection and self._selection.moved(REPLY, key)
            self._pressed = self._pressed and self._pressed.moved(REPLY, key)
            if self._search and self._search.hit and self._search.hit.key == REPLY:
                self._search.hit = self._search.hit._replace(key=key)
        viewport.compose()
        self._paint()

    def _paint(self) -> None:
        """Refresh the rows that look different now. Those that only moved keep their strips."""
        new: list[Paint] = []
        if viewport := self._viewport:
            cursor = viewport.current() if self.has_focus else None
            new = paints(viewport.rows, cursor, self._selection, self._search, self._palette)
            if viewport.lacks_above or viewport.lacks_below:
                document = viewport.document
                waiting = Paint(document.look.rule(document.pager.why_missing, self._palette.muted))
                is_below = viewport.lacks_below and len(new) < self._height
                new = [*new, waiting] if is_below else [waiting, *new[len(new) == self._height :]]
            if viewport.place.top:
                new[-1] = new[-1]._replace(has_more_below=True)
        new += [_EMPTY] * (self._height - len(new))
        old, self._paints = self._paints, new
        changed = [y for y, paint in enumerate(new) if y >= len(old) or paint != old[y]]
        if not changed:
            return
        drawn = {(id(old[y].line), *old[y][1:]): strip for y, strip in self._strips.items() if y < len(old)}
        for y in changed:
            self._strips.pop(y, None)
            if (strip := drawn.get((id(new[y].line), *new[y][1:]))) is not None:
                self._strips[y] = strip
        self.refresh(Region(0, changed[0], self._columns, changed[-1] - changed[0] + 1))
