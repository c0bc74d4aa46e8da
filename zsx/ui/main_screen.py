"""The widgets of the main screen, and their arrangement at each width."""

from functools import partial
from typing import TYPE_CHECKING

from rich.segment import Segment
from textual.app import ComposeResult
from textual.content import Content
from textual.events import ScreenResume
from textual.geometry import Region
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

from zsx.core.text import one_line
from zsx.ui.canvas import Canvas
from zsx.ui.composer.composer import Composer
from zsx.ui.desk import Desk
from zsx.ui.dialogs.frame import DialogFrame
from zsx.ui.rows import Row, span
from zsx.ui.transcript.view import TranscriptView
from zsx.ui.views.composer_labels import placeholder, subtitle
from zsx.ui.views.cramped import cramped_rows, is_cramped
from zsx.ui.views.header import header, tabs
from zsx.ui.views.heading import heading
from zsx.ui.views.notices import error_rows, notices
from zsx.ui.views.session_list import session_list
from zsx.ui.views.set_up import set_up_rows
from zsx.ui.views.side_panels import side_panels
from zsx.ui.views.status_bar import status_bar
from zsx.ui.views.welcome import welcome

if TYPE_CHECKING:
    from zsx.ui.dialogs.base import Dialog
    from zsx.ui.panes.live import Screens
    from zsx.ui.panes.view import Place

_LIST_FROM = 92  # columns
_WIDEST_LIST = 34
_PANELS_FROM = 116
_PANELS_WIDTH = 29
_COMPOSER_LINES = 8

CSS = """
Screen { layers: base veil dialog; overflow: hidden hidden; background: $background; }
#middle { layout: horizontal; height: 1fr; }
#centre, #transcript, #inset { width: 1fr; height: 1fr; }
#list, #panels { height: 1fr; }
#status { height: 1; }
#veil { layer: veil; display: none; offset: 0 1; height: 100%; }
#composer {
    layout: horizontal; border: round $border; background: $background;
    border-title-color: $primary; border-subtitle-color: $text-muted;
}
#composer.active { border: round $primary; }
#prompt { width: 3; height: 1; }
#draft, #field { min-width: 4; padding: 0 1 0 0; background: $background; scrollbar-size: 0 0; }
#draft .text-area--placeholder, #field .text-area--placeholder { color: $text-muted; }
#draft:ansi .text-area--placeholder, #field:ansi .text-area--placeholder { text-style: dim; }
#draft .text-area--cursor, #field .text-area--cursor {
    color: $input-cursor-foreground; background: $input-cursor-background;
}
#field { height: 1; padding: 0 1; }
#dialog {
    layer: dialog; display: none; border: round $primary; background: $background;
    border-title-color: $primary; border-title-style: bold;
}
"""


class _Covered(Widget):
    """A container that its children fill. Textual would paint it under them in every frame."""

    def render_lines(self, crop: Region) -> list[Strip]:
        return [Strip.blank(crop.width)] * crop.height


class MainScreen(Screen[None], inherit_bindings=False):
    def __init__(
        self, desk: Desk, composer: Composer, transcript: TranscriptView, frame: DialogFrame
    ) -> None:
        super().__init__()
        self._desk = desk
        self._composer = composer
        self._transcript = transcript
        self._frame = frame
        names = ("top", "title", "inset", "panels", "notices", "prompt", "status", "veil")
        self._canvases = {name: Canvas(name) for name in names} | {"list": Canvas("list", self._scroll_list)}
        self._centre = _Covered(self._canvases["title"], transcript, self._canvases["inset"], id="centre")
        self._middle = _Covered(self._canvases["list"], self._centre, self._canvases["panels"], id="middle")
        self._box = Widget(self._canvases["prompt"], composer.editor, id="composer", classes="active")
        self._has_settled = False
        self._labels: tuple[object, ...] = ()
        self._before_suggestions: list[Row] = []  # the screen, while a list of completions squeezes it
        self._screens: Screens | None = None
        self._screen_place: Place | None = None  # of the open pane's screen, while it is on show

    def compose(self) -> ComposeResult:
        canvases = self._canvases
        yield from (canvases["top"], self._middle, canvases["notices"], self._box)
        yield from (canvases["status"], canvases["veil"])

    def on_screen_resume(self, event: ScreenResume) -> None:
        event.refresh_styles = False  # the only screen is never covered, and was styled as it was mounted

    @property
    def list_covers_transcript(self) -> bool:
        return self._desk.zone == "list" and self.app.size.width < _LIST_FROM

    @property
    def composer_shape(self) -> tuple[object, ...]:
        """Changes when typing calls for more than repainting the editor."""
        editor = self._composer.editor
        if is_cramped(self.app.size):
            return (editor.text,)
        return editor.wrapped_document.height, editor.document[0].startswith("!"), self._composer.completion

    def _compositor_refresh(self) -> None:
        """Textual would paint the first screen four times over, as its widgets learn their sizes."""
        if self._has_settled:
            super()._compositor_refresh()

    def _on_timer_update(self) -> None:
        super()._on_timer_update()
        if not self._has_settled and self.app._dom_ready and not self.app._batch_count:
            self._has_settled = True
            self._compositor._dirty_regions.add(self.size.region)
            self._compositor_refresh()

    def paint_now(self) -> None:
        """Textual would take each change through two more queues, and then wait for its timer."""
        widgets = list(self.walk_children(Widget, with_self=True))
        if any(widget._layout_required or widget._refresh_styles_required for widget in widgets):
            return  # or the screen would show half of a change
        for widget in widgets[1:]:
            if widget._repaint_required and widget.is_mounted:
                widget._repaint_required = False
                self._dirty_widgets.add(widget)
        self._on_timer_update()

    def set_veiled(self, veiled: bool, *, composer_covered: bool) -> None:
        """Swap all under the header for one faded picture of it.

        Textual cuts each line at the edges of every visible widget, covered or not, and a cut through a
        wide character blanks it: a command under approval would lose letters.
        """
        veil, palette = self._canvases["veil"], self._desk.palette
        if veiled and not veil.display:
            picture = self._picture()
            if self._before_suggestions:  # their command has been run by now
                end = min(self._canvases["notices"].region.bottom, len(self._before_suggestions))
                picture[:end] = self._before_suggestions[:end]
            veil.show(picture[1:], palette.border + palette.on_background)
        veil.display = veiled
        self._middle.visible, self._box.visible = not veiled, not (veiled or composer_covered)

    def _picture(self) -> list[Row]:
        return [Row([Segment(strip.text)]) for strip in self._compositor.render_strips()]

    def on_resize(self) -> None:
        self._before_suggestions = [Row()] * self.app.size.height if self._before_suggestions else []
        if not is_cramped(self.app.size):
            self._canvases["veil"].show([], self._desk.palette.on_background)

    def show_cramped(self, dialog: "Dialog | None") -> None:
        """On the veil. A draft can still be written, and a dialog waits for more room."""
        desk, size = self._desk, self.app.size
        if dialog is None:
            line = "› " + one_line(self._composer.text[-max(1, size.width - 3) :])
        elif "quitting" in dialog.contexts:
            line = f"{desk.keymap.label('leave_running', 'quitting')} quit"
        else:
            line = f"{desk.keymap.label('back')} close {one_line(dialog.title)}"
        self._canvases["veil"].show(cramped_rows(desk, size, line), desk.palette.on_background)

    def redraw(self) -> None:
        desk, palette = self._desk, self._desk.palette
        width, height = self.app.size
        has_list, has_panels = width >= _LIST_FROM, width >= _PANELS_FROM and height >= 22
        view, pane = desk.pane_view, desk.shown.open_pane
        if view != "transcript":
            has_panels = False
            # Asked for alone, the screen is shown cell for cell if the list's room allows that.
            is_alone = desk.pane_views.get(desk.shown.id) == "screen" and desk.zone != "list"
            has_list &= not (is_alone and pane is not None and width < pane.columns + _WIDEST_LIST)
        top = [header(desk, width)]
        if self._canvases["veil"].display:  # only the header shows
            self._follow_screen(None)
            self._canvases["top"].show(top, palette.on_background)
            return
        top.append(Row() if has_list or self.list_covers_transcript else tabs(desk, width))
        error = [] if self._frame.display else error_rows(desk, width)
        news = [*set_up_rows(desk, width), *error, *notices(desk, width)]
        if desk.past:
            from zsx.ui.views.travel_bar import travel_bar

            news = [*error, *travel_bar(desk.past, width)]
        suggestions = self._composer.suggestion_rows(width)
        above_composer = [*news, *suggestions][-max(1, height // 2) :]
        self._before_suggestions = (self._before_suggestions or self._picture()) if suggestions else []
        lines = max(1, min(self._composer.editor.wrapped_document.height, _COMPOSER_LINES, height // 3))
        middle = max(0, height - len(top) - len(above_composer) - (1 if desk.past else lines + 3))
        list_width = (
            width if self.list_covers_transcript else min(_WIDEST_LIST, max(26, width // 5 + 2)) * has_list
        )
        centre_width = width - list_width - _PANELS_WIDTH * has_panels
        has_title, place = has_list or desk.shown.owner, None
        if pane and view != "transcript" and not self.list_covers_transcript:
            from zsx.ui.panes.view import place_of

            place = place_of(pane, view, centre_width, middle, heading_rows=2 * bool(has_title))
            centre_width -= place.width * (place.where == "beside")
        title = heading(desk, centre_width) if has_title else []
        for name, rows in (("top", top), ("title", title), ("notices", above_composer)):
            self._canvases[name].styles.height = len(rows)
            self._canvases[name].show(rows, palette.on_background)
        self._column("list", list_width, middle, divided=has_list)
        if not (place and place.where == "beside"):
            self._column("panels", _PANELS_WIDTH * has_panels, middle, divided=True)
        self._centre.display = not self.list_covers_transcript
        self._transcript.display = not (desk.is_blank or (place and place.where == "instead"))
        inset = self._canvases["inset"]  # the welcome, or a screen that is not beside the transcript
        inset.display = desk.is_blank or bool(place and place.where != "beside")
        inset.styles.height = place.height if place else "1fr"
        if desk.is_blank:
            inset.show(welcome(desk, centre_width, middle - len(title)), palette.on_background)
        self._follow_screen(place)
        self._canvases["status"].show([status_bar(desk.viewed, width)], palette.on_background)
        self._box.display = not desk.past
        self._dress_composer(lines)

    def on_unmount(self) -> None:
        self._follow_screen(None)

    def _follow_screen(self, place: "Place | None") -> None:
        self._screen_place = place
        if place and not self._screens:
            from zsx.ui.panes.live import Screens

            self._screens = Screens(lambda: self.call_later(self._draw_screen))
        if self._screens:
            state, links = self._desk.shown, self._desk.links
            elsewhere = partial(links.screen_of, state) if state.host and links else None
            self._screens.follow(state.open_pane if place else None, elsewhere)
            self._draw_screen()

    def _draw_screen(self) -> None:
        from zsx.ui.panes.view import screen_rows

        desk, place = self._desk, self._screen_place
        if not (place and self._screens and (pane := desk.shown.open_pane)):
            return
        rows, canvas = screen_rows(desk, pane, self._screens.of(pane), place), self._canvases["inset"]
        if place.where == "beside":
            canvas = self._canvases["panels"]
            canvas.display, canvas.styles.width = True, place.width
            rows = [self._divided(line, place.width - 1, on_left=True) for line in rows]
        canvas.show(rows, desk.palette.on_background)

    def _column(self, name: str, width: int, height: int, *, divided: bool) -> None:
        canvas, desk = self._canvases[name], self._desk
        canvas.display = width > 0
        if width:
            canvas.styles.width = width
            view, source = (session_list, desk) if name == "list" else (side_panels, desk.viewed)
            rows = view(source, width - divided, height)
            if divided:
                rows = [self._divided(line, width - 1, on_left=name == "panels") for line in rows]
            canvas.show(rows, desk.palette.on_background)

    def _divided(self, line: Row, width: int, *, on_left: bool) -> Row:
        divider, body = span("│", self._desk.palette.border), line.segments or [Segment(" " * width)]
        if on_left:
            return Row([divider, *body], [(start + 1, end + 1, click) for start, end, click in line.clicks])
        return line._replace(segments=[*body, divider])

    def _dress_composer(self, lines: int) -> None:
        desk, box, editor = self._desk, self._box, self._composer.editor
        state, palette = desk.session, desk.palette
        box.styles.height = lines + 2
        box.set_class(desk.zone == "composer" and not self._frame.display, "active")
        is_shell = editor.document[0].startswith("!") and not state.is_driven
        glyph = span(" $ ", palette.warning) if is_shell else span(" › ", palette.accent)
        self._canvases["prompt"].show([Row([glyph])], palette.on_background)
        branch = (state.worktree.branch or "new worktree") if state.worktree else ""
        if state.id and self.app.size.width >= _LIST_FROM:
            branch = ""  # the title has it
        parts = [*[(one_line(branch, 36), "$secondary")] * bool(branch), *subtitle(desk)]
        if (labels := (desk.news, parts, placeholder(desk))) != self._labels:
            self._labels = labels
            box.border_title = Content(one_line(desk.news))
            box.border_subtitle = Content(" · ").join(Content.styled(*part) for part in parts)
            editor.set_placeholder(labels[-1])

    def _scroll_list(self, step: int) -> None:
        self._desk.roster.first_row += 2 * step
