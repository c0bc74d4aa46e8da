"""A session's diff by file, and comments on its lines that go back as one prompt."""

from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from rich.segment import Segment

from zsx.core.commands import Prompt
from zsx.core.errors import UsageError, ZsxError
from zsx.core.figures import plural
from zsx.sessions.changes.comments import Comment, prompt_of
from zsx.sessions.changes.reading import scopes_of
from zsx.sessions.changes.values import TOO_MANY, FileChange, Scope
from zsx.ui import marks
from zsx.ui.changes.file_list import file_row, side_by_side, sizes, tail
from zsx.ui.changes.loading import Loaded, load
from zsx.ui.changes.page import Page, full_name
from zsx.ui.changes.painting import Painter
from zsx.ui.changes.unsent import Unsent
from zsx.ui.dialogs.base import CursorDialog
from zsx.ui.dialogs.frame import WHOLE_SCREEN
from zsx.ui.dialogs.questions import Confirm
from zsx.ui.rows import BOLD, Item, Row, bar, paragraph, row, span, width_of, window

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_TABS: dict[Scope, str] = {"branch": "Its branch", "edits": "Its edits", "uncommitted": "Uncommitted"}
_SIDE_BY_SIDE_FROM = 104  # columns


class Changes(CursorDialog):
    context = "changes"
    placement = "sheet"
    width = WHOLE_SCREEN

    def __init__(self, app: "ZsxApp") -> None:
        super().__init__(app)
        self._state = self.desk.session
        self.title = f"Changes · {marks.title_of(self._state)}"
        self._scopes = scopes_of(self._state)
        self._scope = self._scopes[0]
        self._unsent = Unsent(app, self._state.id, self._comments_changed)
        self._loaded: dict[Scope, Loaded] = {}
        self._files: list[FileChange] = []
        self._names: list[str] = []  # of the files, as comments have them
        self._chosen = self._first_listed = 0
        self._painter: Painter | None = None
        self._writing: Comment | None = None
        self._said = ""  # a sheet that fills the screen hides the usual place for it

    def opened(self) -> None:
        self._read_at = self._progress
        self._awaited = sorted(self._scopes, key=lambda scope: scope != self._scope)
        self._stop = load(self.app, self._state, list(self._awaited), self._take)

    def closed(self) -> None:
        self._stop.set()
        if self._writing and self.text.strip():
            with suppress(ZsxError):  # a log that cannot be written to must not keep the app from quitting
                self.do_accept()

    @property
    def _progress(self) -> tuple[int, int]:
        return self.desk.session.last_result_at, self.desk.session.edit_count

    def _take(self, loaded: Loaded) -> None:
        scope, was = loaded.changes.scope, self._open_page
        self._awaited.remove(scope)
        if scope == self._scope and self._writing:  # its row must stay where it is
            self._read_at = (-1, -1)
            return
        self._loaded[scope] = loaded
        if scope == self._scope:
            self._list_files()
            if was and (page := self._open_page) and page.path == was.path:
                page.top = was.top
                page.go(was.cursor)

    def _comments_changed(self) -> None:
        self._said = ""
        self._list_files()

    def _list_files(self) -> None:
        """With those that only a comment is left of, so that nothing is sent unseen."""
        chosen, loaded = self._names[self._chosen : self._chosen + 1], self._loaded.get(self._scope)
        self._files, self._names = [], []
        if loaded:
            root = loaded.changes.root
            self._files = list(loaded.changes.files)
            self._names = [full_name(root, file.path) for file in self._files]
            for name in sorted({comment.path for comment in self._unsent.comments} - set(self._names)):
                path = name.removeprefix(f"{root}/")
                self._files.append(FileChange(path, "modified", "", note="It has no changes here."))
                self._names.append(name)
        self._chosen = next((self._names.index(name) for name in chosen if name in self._names), 0)

    def _page_of(self, index: int) -> Page:
        loaded, file = self._loaded[self._scope], self._files[index]
        if file.path not in loaded.pages:
            loaded.pages[file.path] = Page(loaded.changes.root, file)
        loaded.pages[file.path].place(self._unsent.comments)
        return loaded.pages[file.path]

    @property
    def _open_page(self) -> Page | None:
        return self._page_of(self._chosen) if self._files else None

    @property
    def _free_page(self) -> Page | None:
        """None while a comment is being written, which holds the cursor where it is."""
        return None if self._writing else self._open_page

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        head, foot = self._head(width), self._foot(width)
        room = max(1, height - len(head) - len(foot) - 1)
        if (page := self._open_page) is None:
            body = [Row(), *self._nothing(width)]
        elif width >= _SIDE_BY_SIDE_FROM:
            body = self._side_by_side(page, width, room)
        else:
            listed = self._list(width, min(len(self._files), room // 5)) if len(self._files) > 1 else []
            body = [*listed, *self._diff(page, width, room - len(listed))]
        return [*head, *body[:room], *[Row()] * (room - len(body)), self.rule(width)], foot

    def _head(self, width: int) -> list[Row]:
        palette, loaded, tabs = self.desk.palette, self._loaded.get(self._scope), []
        for scope in self._scopes:
            each = self._loaded.get(scope)
            count = len(each.changes.files) if each and not each.problem else "–"
            label = f"{_TABS[scope]} {'…' if scope in self._awaited else count}"
            tabs.append(self.pill(label, scope == self._scope, partial(self._show_scope, scope)))
        totals = (
            [span(plural(len(self._unsent.comments), "comment"), palette.warning)]
            if self._unsent.comments
            else []
        )
        totals += [Segment(" "), *sizes(loaded.changes.files if loaded else [], palette)]
        rows = [bar(width, tabs, [Item(totals)], Segment(" "))]
        if said := self._said or (TOO_MANY if loaded and loaded.changes.cut else ""):
            rows += paragraph(said, width, palette.warning)
        elif self._read_at != self._progress:
            key = self.desk.keymap.label("refresh")
            rows += paragraph(
                f"The session has gone on. {key} reads its changes again.", width, palette.warning
            )
        else:
            rows.append(row(width, [span(loaded.changes.about if loaded else "", palette.muted)]))
        return [*rows, self.rule(width)]

    def _nothing(self, width: int) -> list[Row]:
        palette, loaded = self.desk.palette, self._loaded.get(self._scope)
        if loaded is None:
            return paragraph("Reading the changes…", width, palette.muted)
        rows = paragraph(loaded.problem or "No file has changed.", width, palette.text)
        for scope, other in self._loaded.items():
            if count := len(other.changes.files):
                words = f"“{_TABS[scope]}” has {plural(count, 'file')}. {self.desk.keymap.label('scope')} switches."
                rows += paragraph(words, width, palette.muted)
        return rows

    def _side_by_side(self, page: Page, width: int, height: int) -> list[Row]:
        left = min(44, width * 2 // 7)
        listed, diff = self._list(left, height), self._diff(page, width - left - 1, height)
        return side_by_side(listed, left, diff, height, self.desk.palette)

    def _list(self, width: int, height: int) -> list[Row]:
        first = self._first_listed = window(len(self._files), self._chosen, height, self._first_listed)
        counts, palette = Counter(comment.path for comment in self._unsent.comments), self.desk.palette
        return [
            file_row(
                file,
                counts[self._names[at]],
                at == self._chosen,
                width,
                palette,
                partial(self._show_file, at),
            )
            for at, file in enumerate(self._files[first : first + height], first)
        ]

    def _diff(self, page: Page, width: int, height: int) -> list[Row]:
        palette = self.desk.palette
        if self._painter is None or self._painter.made_for != (page, id(page.rows), width, palette):
            self._painter = Painter(page, width, palette)
        writing = self._writing and replace(self._writing, text=self.text)
        rows = self._painter.rows(max(1, height - 1), writing, self._click)
        shown = self._painter.shown
        more = "".join(
            f"{arrow} {count:,}  "
            for arrow, count in (("↑", shown.start), ("↓", len(page.rows) - shown.stop))
            if count
        )
        right = [span(f" {more}file {self._chosen + 1:,} of {len(self._files):,}", palette.muted)]
        name = span(tail(page.file.label, width - 3 - width_of(right)), palette.text + BOLD)
        return [row(width, [name, *sizes([page.file], palette)], right, on=palette.on_surface), *rows]

    def _foot(self, width: int) -> list[Row]:
        if self._writing:
            return self.hints(width, ("accept", "keep the comment"), ("back", "cancel"))
        hints = []
        if page := self._open_page:
            has_comment = page.cursor in page.comments and page.selected_from is None
            hints += (
                [("comment", "edit"), ("delete_comment", "delete")]
                if has_comment
                else [("comment", "comment"), ("select_lines", "range")]
            )
        if self._unsent.comments:
            hints.append(("send_comments", "copy" if self._state.is_watched else "send"))
        hints += [("next_file", "file"), ("next_hunk", "hunk")] if page else []
        hints.append(("scope", "scope"))
        rows = self.hints(width, *hints, ("refresh", "refresh"), ("back", "close"))
        return rows if len(rows) == 1 else self.hints(width, *hints, ("back", "close"))

    def _click(self, at: int) -> None:
        if page := self._free_page:
            if at == page.cursor:
                self.do_comment()
            page.go(at)

    def _show_file(self, index: int) -> None:
        if self._free_page:
            self._chosen, self._said = index % len(self._files), ""

    def _show_scope(self, scope: Scope) -> None:
        if not self._writing:
            self._scope, self._said = scope, ""
            self._list_files()

    def do_scope(self) -> None:
        self._show_scope(self._scopes[(self._scopes.index(self._scope) + 1) % len(self._scopes)])

    def do_refresh(self) -> None:
        self._stop.set()
        self._said = ""
        self.opened()

    def do_down(self, step: int = 1) -> None:
        if page := self._free_page:
            page.move(step)

    def do_page_down(self, direction: int = 1) -> None:
        if (page := self._free_page) and self._painter:
            rows = direction * max(1, len(self._painter.shown) - 2)
            page.top = max(0, page.top + rows)
            page.move(rows)

    def do_page_up(self) -> None:
        self.do_page_down(-1)

    def do_next_file(self) -> None:
        self._show_file(self._chosen + 1)

    def do_previous_file(self) -> None:
        self._show_file(self._chosen - 1)

    def do_next_hunk(self, step: int = 1) -> None:
        """Past a file's last one, it goes on to the next file."""
        if (page := self._free_page) is None:
            return
        ahead = [at for at in page.hunks[::step] if (at - page.cursor) * step > 0]
        if not ahead and 0 <= self._chosen + step < len(self._files):
            self._show_file(self._chosen + step)
            page = self._page_of(self._chosen)
            ahead = page.hunks[::step]
        if ahead:
            page.go(ahead[0])
            page.top = max(0, page.cursor - 4)

    def do_previous_hunk(self) -> None:
        self.do_next_hunk(-1)

    def do_select_lines(self) -> None:
        if page := self._free_page:
            page.selected_from = page.cursor if page.selected_from is None else None

    def do_comment(self) -> None:
        if page := self._free_page:
            rows = page.selection
            page.selected_from, page.cursor = rows[0], rows[-1]
            old = page.comments.get(page.cursor)
            self._writing = old if old and len(rows) == 1 else page.comment_on(rows)
            self.text = old.text if old else ""
            self.placeholder = f"Comment on {self._writing.place}"

    def do_accept(self) -> None:
        if self._writing and (page := self._open_page):
            text = self.text.strip()
            self._unsent.change(
                [page.comments.get(page.cursor)], replace(self._writing, text=text) if text else None
            )
            self._let_go(page)

    def do_back(self) -> None:
        if (page := self._open_page) and page.selected_from is not None:
            self._let_go(page)
        else:
            super().do_back()

    def _let_go(self, page: Page) -> None:
        page.selected_from, self._writing, self.placeholder, self.text = None, None, None, ""

    def do_delete_comment(self) -> None:
        if page := self._free_page:
            self._unsent.change([page.comments.get(page.cursor)])

    def do_delete_comments(self) -> None:
        if self._unsent.comments:
            question = f"Delete {plural(len(self._unsent.comments), 'unsent comment')}?"
            delete = partial(self._unsent.change, self._unsent.comments)
            self.app.open_dialog(Confirm(self.app, "Delete", question, "delete", delete, over=self))

    def do_send_comments(self) -> None:
        desk, state = self.desk, self._state
        if not self._unsent.comments:
            raise UsageError(
                f"There is no comment to send. Press {desk.keymap.label('comment')} on a line to write one."
            )
        now: dict[Comment, Comment] = {}
        for name in {comment.path for comment in self._unsent.comments} & set(self._names):
            now |= self._page_of(self._names.index(name)).renumbered()
        comments = [now.get(comment, comment) for comment in self._unsent.comments]
        send = partial(self._send, list(self._unsent.comments))
        if state.host and desk.links:
            desk.links.word_comments(state, comments, send)
        else:
            send(prompt_of(comments, state.cwd, desk.sessions.settings(Path(state.cwd)).permissions.deny))

    def _send(self, comments: list[Comment], prompt: str) -> None:
        desk, state, count = self.desk, self._state, plural(len(comments), "comment")
        if self.app.dialog is not self:  # closed meanwhile, if only by an earlier press
            return
        if state.is_watched:  # they are kept, as nothing tells whether the clipboard took them
            self.app.handlers.copy(prompt)
            self._said = (
                f"Copied {count} as one prompt. zsx only watches this session, so paste it into"
                f" {desk.agent_label(state.agent)}. Then {desk.keymap.label('delete_comments')} deletes them here."
            )
            return
        desk.sessions.check_ready(state)
        desk.sessions.send(state.id, Prompt(prompt))
        self._unsent.change(comments)
        self.app.close_dialog()
        self.app.show(state.id)
        self.app.transcript.go_bottom()
        desk.say(f"Sent {count}")
