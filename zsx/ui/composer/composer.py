"""The composer: each session's draft, the prompt history, and completion."""

import asyncio
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path

from textual import events

from zsx.config.keymap import key_label
from zsx.core.runtime import SessionRuntime
from zsx.sessions.outbox import Outbox
from zsx.ui import marks
from zsx.ui.composer.completion import Completion, Suggestion, complete
from zsx.ui.composer.editor import Editor
from zsx.ui.desk import Desk
from zsx.ui.rows import BOLD, Row, row, span, window

_HISTORY = 500
_MOST_FILES = 50_000
_SUGGESTIONS_SHOWN = 7


def draft_key(session: SessionRuntime) -> str:
    return session.id or f"new:{session.host or session.cwd}"


class Composer:
    def __init__(self, desk: Desk, on_files_listed: Callable[[], None]) -> None:
        self.editor = Editor("draft")
        self.completion: Completion | None = None
        self._desk = desk
        self._on_files_listed = on_files_listed
        self._drafts = {} if desk.launch.is_read_only else desk.sessions.log.drafts()
        self._saved = dict(self._drafts)
        self._key: str | None = None
        self._sent: list[str] = []  # newest first
        self._recalled = -1
        self._before_recall = ""
        self._chosen = self._first_shown = 0
        self._files: Sequence[str] | None = None
        self.outbox = Outbox(desk.sessions.folders)
        self.returned: set[str] = set()  # prompts of the outbox that are drafts again, if not yet saved ones
        if not desk.launch.is_read_only:
            self._take_back_abandoned()

    def _take_back_abandoned(self) -> None:
        sessions = self._desk.board.sessions.values()
        for prompt, unsent in self.outbox.adopt_abandoned().items():
            if any(prompt in state.prompt_ids for state in sessions):
                self.outbox.drop([prompt])
                continue
            self.returned.add(prompt)
            draft = self._drafts.get(unsent.draft, "")
            if unsent.text.startswith(draft.strip()):  # saved while it was being typed
                self._drafts[unsent.draft] = unsent.text
            elif not draft.startswith(f"{unsent.text}\n"):
                self.take_back(unsent.draft, unsent.text)

    @property
    def text(self) -> str:
        return self.editor.text

    def set_text(self, text: str) -> None:
        self.editor.set_text(text)
        self.completion, self._recalled = None, -1

    def switch_draft(self) -> None:
        """Put this draft away, and take out the one of the session that is now open."""
        if (key := draft_key(self._desk.session)) != self._key:
            self._put_away()
            self._key, self._files = key, None
            self.set_text(self._drafts.get(key, ""))

    def move_draft(self, key: str, session: str) -> None:
        """To the session that has taken its place, such as a new one that was being made meanwhile."""
        self._put_away()
        text, self._drafts[key] = self._drafts.get(key, ""), ""
        if self._key == key and not self._drafts.get(session):
            self._key = session
        elif text:
            self.take_back(session, text)
        if text and self._key == key:
            self.set_text("")

    def take_back(self, key: str, text: str) -> None:
        """For what could not be sent."""
        self._put_away()
        self._drafts[key] = "\n".join(filter(None, (text, self._drafts.get(key))))
        if key == self._key:
            self.set_text(self._drafts[key])

    def close(self) -> None:
        """The editor has left the screen, and must not be touched."""
        self._put_away()
        self._key = None

    def saving_drafts(self) -> Callable[[], None]:
        """The work of saving them as they now stand, for another thread."""
        self._put_away()
        known = self._desk.board.sessions
        drafts = {key: text for key, text in self._drafts.items() if key.startswith("new:") or key in known}
        returned = set(self.returned)

        def save() -> None:
            for key, text in drafts.items():
                if text != self._saved.get(key, ""):
                    self._desk.sessions.log.save_draft(key, text)
                    self._saved[key] = text
            self.outbox.drop(returned)
            self.returned -= returned

        return save

    def unsaved_drafts(self) -> list[str]:
        return [text for key, text in self._drafts.items() if text and text != self._saved.get(key)]

    def sent(self) -> None:
        self._sent.insert(0, self.text)
        self.set_text("")

    async def press(self, event: events.Key) -> None:
        await self.editor.press(event)
        self.update_completion()

    def recall(self, step: int) -> None:
        """Step 1 is towards older prompts. What was being written comes back after the newest."""
        prompts, index = list(dict.fromkeys([*self._sent, *self._logged_prompts])), self._recalled + step
        if -1 <= index < len(prompts):
            if self._recalled == -1:
                self._before_recall = self.text
            self.set_text(prompts[index] if index >= 0 else self._before_recall)
            self._recalled = index

    def update_completion(self) -> None:
        editor = self.editor
        before = editor.before_cursor
        if "@" not in before:
            self._files = None  # the next mention sees files made meanwhile
        is_whole_draft = editor.document.line_count == 1 and before == editor.document[0]
        completion = complete(before, is_whole_draft, self._project_files, self._desk.session)
        if completion != self.completion:
            self.completion, self._chosen, self._first_shown = completion, 0, 0

    def move_choice(self, step: int) -> None:
        if self.completion:
            self._chosen = (self._chosen + step) % len(self.completion.suggestions)

    def accept(self, index: int | None = None) -> Suggestion:
        assert self.completion is not None
        suggestion = self.completion.suggestions[self._chosen if index is None else index]
        line, column = self.editor.cursor_location
        start = (line, column - len(self.completion.word))
        self.editor.replace("", start, (line, column), maintain_selection_offset=False)
        self.editor.type(f"{suggestion.text} ")
        self.completion = None
        return suggestion

    def suggestion_rows(self, width: int) -> list[Row]:
        if not self.completion:
            return []
        desk, palette, suggestions = self._desk, self._desk.palette, self.completion.suggestions
        first = self._first_shown = window(
            len(suggestions), self._chosen, _SUGGESTIONS_SHOWN, self._first_shown
        )
        rows = []
        for index, suggestion in enumerate(suggestions[first : first + _SUGGESTIONS_SHOWN], first):
            chosen = index == self._chosen
            ink = palette.accent + BOLD if chosen else palette.text
            left, key = [marks.pointer(chosen, palette), span(suggestion.text, ink)], ""
            if suggestion.note:
                argument = f" {suggestion.argument} ".ljust(28 - len(suggestion.text))
                left += [span(argument, palette.muted), span(suggestion.note, palette.text)]
                keys = desk.keymap.keys(suggestion.action or "", "anywhere")
                key = "".join(map(key_label, keys[:1])) if suggestion.action else f" {desk.session.agent}"
            on = palette.on_highlight if chosen else palette.on_surface
            rows.append(
                row(width, left, [span(key, palette.muted)], on=on, click=partial(self.accept, index))
            )
        return rows

    def _put_away(self) -> None:
        if self._key is not None:
            self._drafts[self._key] = self.text

    @cached_property
    def _logged_prompts(self) -> list[str]:
        """Read at the first recall. The log has a prompt without the space around it."""
        sent = {text.strip() for text in self._sent}
        return [text for text in self._desk.sessions.log.recent_prompts(_HISTORY) if text.strip() not in sent]

    def _project_files(self) -> Sequence[str]:
        if self._files is None:
            self._files = ()
            self.editor.run_worker(self._list_files(self._desk.session), "files", "files", exclusive=True)
        return self._files

    async def _list_files(self, state: SessionRuntime) -> None:
        from zsx.tools.project_files import list_files

        if state.host and (links := self._desk.links):
            files = await links.waiting_for(partial(links.files, state.host, state.cwd, _MOST_FILES))
        else:
            files = await asyncio.to_thread(list_files, Path(state.cwd), _MOST_FILES)
        if self._files is not None:
            self._files = sorted(files, key=lambda path: path.count("/"))
            self.update_completion()
            self._on_files_listed()
