"""The inbox: every session's requests and calls for attention. Answer keys work here and nowhere else."""

import time
from functools import partial

from zsx.config.actions import Context
from zsx.config.saving import save_allow_rules
from zsx.core.commands import Answer
from zsx.core.errors import UsageError
from zsx.core.events import AttentionCleared
from zsx.core.text import revealed, revealed_line
from zsx.core.values import Choice, Request
from zsx.sessions.overview import Calling, Waiting
from zsx.ui import marks
from zsx.ui.desk import Desk
from zsx.ui.dialogs.base import Scroll, ScrollingDialog, left_out
from zsx.ui.dialogs.questions import Confirm
from zsx.ui.inbox.painting import PINNED_LINES, detail, listing, pinned, reason
from zsx.ui.layout.blocks import plain_lines
from zsx.ui.rows import Row, row, span, window

READING_TIME_S = 0.6
_LISTED = 4
_OPTIONS_SHOWN = 6


class Inbox(ScrollingDialog):
    context = "inbox"
    placement = "sheet"
    width = 108  # all of an approval's keys fit on a line

    def opened(self) -> None:
        waiting = self.desk.inbox()
        own = [each for each in waiting if each.session is self.desk.session]
        self._select(next(iter(own or waiting), None))

    @property
    def contexts(self) -> tuple[Context, ...]:
        """Space ticks, until an answer of the user's own is begun."""
        chosen = self._chosen
        ticks = chosen and chosen.item.request.multiple and self.placeholder is not None and not self.text
        return ("choices", *super().contexts) if ticks else super().contexts

    @property
    def _entry(self) -> Waiting | Calling | None:
        """None once the request that the user was reading has gone: their next key must not answer another."""
        return next((each for each in self.desk.inbox() if each.id == self._id), None)

    @property
    def _chosen(self) -> Waiting | None:
        return entry if isinstance(entry := self._entry, Waiting) else None

    @property
    def _answerable(self) -> Waiting | None:
        if (chosen := self._chosen) and chosen.session.is_watched:
            raise UsageError(
                f"zsx only watches this session. Answer {self.desk.answered_where(chosen.session)}."
            )
        return chosen

    def _select(self, waiting: Waiting | Calling | None) -> None:
        request = waiting.item.request if isinstance(waiting, Waiting) else None
        self._id = waiting.id if waiting else None
        self._option = 0
        self._ticked: set[int] = set()
        self._slid_in_at: float | None = None
        self._laid_out: tuple[object, list[Row]] = (None, [])
        self.scroll, self.text, self.placeholder = Scroll(), "", None
        can_answer = waiting and not (waiting.session.is_watched or self.desk.launch.is_read_only)
        if can_answer and request and request.kind == "question":
            self.placeholder = "Or type an answer" if request.options else "Type your answer"

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        palette, waiting, chosen = self.desk.palette, self.desk.inbox(), self._entry
        position = waiting.index(chosen) if chosen else 0
        self.title = f"Inbox · {position + 1} of {len(waiting)}" if chosen else "Inbox"
        first = window(len(waiting), position, _LISTED, 0)
        of_subagents = any(isinstance(each, Waiting) and each.item.request.subagent for each in waiting)
        column = width // (2 if of_subagents else 3)
        rows = [
            listing(self.desk, each, width, column, each == chosen, partial(self._select, each))
            for each in waiting[first:][:_LISTED]
        ]
        if rows:
            rows.append(self.rule(width))
        more = [("next_tab", "next")] if len(waiting) > bool(chosen) else []
        if chosen is None:
            words = "That request is no longer open." if self._id else "Nothing is waiting for you."
            words = "A request has come in." if waiting and not self._id else words
            return [*rows, row(width, [span(words, palette.muted)]), Row()], self.hints(
                width, *more, ("back", "close")
            )
        if isinstance(chosen, Calling):
            body, foot = reason(self.desk, chosen, width), [Row()]
            keys = [("visit", "go there"), ("deny", "dismiss"), *more, ("back", "later")]
        else:
            body, keys = self._detail(chosen, width), self._keys(chosen, more)
            foot = [*self._options(chosen.item.request, width), *pinned(self.desk, chosen, width), Row()]
        hints = [*([Row()] if self.placeholder is not None else []), *self.hints(width, *keys)]
        room = max(2, height - len(rows) - len(foot) - len(hints))
        return [*rows, *self.scroll.view(body, width, room, palette.warning), *foot], hints

    def _detail(self, waiting: Waiting, width: int) -> list[Row]:
        if self._laid_out[0] != (look := (width, self.desk.palette)):
            self._laid_out = look, detail(self.desk, waiting, width)
        return self._laid_out[1]

    def _options(self, request: Request, width: int) -> list[Row]:
        """The chosen option gets several lines."""
        palette, rows = self.desk.palette, [Row()] if request.options else []
        first = window(len(request.options), self._option, _OPTIONS_SHOWN, 0)
        for index, option in enumerate(request.options[first : first + _OPTIONS_SHOWN], first):
            is_chosen = index == self._option and not self.text
            number = f"{'▸' if is_chosen else ' '} {index + 1:>{len(str(len(request.options)))}} "
            if request.multiple:
                number += "[✓] " if index in self._ticked else "[ ] "
            lines = [[span(revealed_line(option, width), palette.text)]]
            if is_chosen:
                wrapped = plain_lines(revealed(option), max(1, width - 2 - len(number)), palette.text)
                lines = [line.segments for line in wrapped[:PINNED_LINES]]
                if len(wrapped) > PINNED_LINES:
                    lines.append([span(left_out(0, len(wrapped) - PINNED_LINES), palette.warning)])
            on, click = palette.on_highlight if is_chosen else None, partial(self._answer, "reply", option)
            if request.multiple:
                click = partial(self._tick, index)
            for y, words in enumerate(lines):
                lead = span(" " * len(number) if y else number, palette.accent)
                rows.append(row(width, [lead, *words], on=on, click=click))
        if len(request.options) > _OPTIONS_SHOWN:
            more = left_out(first, len(request.options) - first - _OPTIONS_SHOWN)
            rows.append(row(width, [span(f"  {more}", palette.muted)]))
        return rows

    def _keys(self, waiting: Waiting, more: list[tuple[str, str]]) -> list[tuple[str, str]]:
        request = waiting.item.request
        if waiting.session.is_watched or self.desk.launch.is_read_only:
            return [("visit", "show the session"), *more, ("back", "later")]
        if request.kind == "question":
            answer = f"answer with {len(self._ticked)} ticked" if self._ticked else "answer"
            ticking = [("tick", "tick")] * ("choices" in self.contexts)
            return [*ticking, ("accept", answer), *more, ("back", "later")]
        if self.placeholder is not None:
            return [("accept", "deny with this"), ("back", "back")]
        always = [("allow_always", "always")] if request.always else []
        always += [("allow_saved", "always, and save")] if always and waiting.session.is_native else []
        denials = [("deny", "deny"), ("deny_with_text", "deny and tell")]
        return [("allow", "allow"), *always, *denials, ("visit", "go there"), *more, ("back", "later")]

    def _answer(self, choice: Choice, text: str = "") -> None:
        if (chosen := self._answerable) is None or self._is_too_soon():
            return
        if choice == "always":
            _require_rules(chosen)
        _send(self.desk, chosen, choice, text)
        self._move_on()

    def _dismiss(self, calling: Calling) -> None:
        def done(_: None) -> None:
            self.desk.answered.add(calling.id)
            if self.app.dialog is self and self._id == calling.id:
                self._move_on()

        if not self._is_too_soon():
            self.app.clerk_of(calling.session.host).do(
                partial(self.desk.sessions.set_attention, calling.session.id, AttentionCleared()), done
            )

    def _move_on(self) -> None:
        if waiting := self.desk.inbox():
            self._select(waiting[0])
            self._slid_in_at = time.monotonic()
        else:
            self.app.close_dialog()

    def _is_too_soon(self) -> bool:
        """A doubled or held key must not approve the request that has just taken the last one's place."""
        now = time.monotonic()
        if (
            self.placeholder is None
            and self._slid_in_at is not None
            and now - self._slid_in_at < READING_TIME_S
        ):
            self._slid_in_at = now
            return True
        return False

    def do_allow(self) -> None:
        self._answer("allow")

    def do_allow_always(self) -> None:
        self._answer("always")

    def do_allow_saved(self) -> None:
        if (chosen := self._answerable) is None:
            return
        desk, rules = self.desk, _require_rules(chosen)
        if chosen.session.is_driven:
            raise UsageError(
                f"{desk.agent_label(chosen.session.agent)} keeps its own rules, so zsx has none to save."
                f" Press {desk.keymap.label('allow_always')} for its own “always”."
            )

        def save() -> None:
            if desk.links and (host := chosen.session.host):
                desk.links.save_rules(host, rules, saved)
            else:
                desk.settings = save_allow_rules(desk.sessions.folders.config_file, rules)
                saved(None)

        def saved(_: None) -> None:
            _send(desk, chosen, "always")
            desk.say(f"Saved {', '.join(rules)}{where}")

        where = marks.on_host(chosen.session)
        question = (
            f"Allow this in every session and project{where}, from now on?\n\n{revealed(', '.join(rules))}"
        )
        self.app.open_dialog(Confirm(self.app, "Save to config.toml", question, "allow and save", save))

    def do_deny(self) -> None:
        if isinstance(entry := self._entry, Calling):
            self._dismiss(entry)
        else:
            self._answer("deny")

    def do_deny_with_text(self) -> None:
        if self._answerable:
            self.placeholder = "What should it do instead?"

    def do_visit(self) -> None:
        if chosen := self._entry:
            self.app.close_dialog()
            self.app.show(chosen.session.id)

    def do_accept(self) -> None:
        if (chosen := self._chosen) is None or self.placeholder is None:
            return
        request, text = chosen.item.request, self.text.strip()
        if request.kind == "approval":
            self._answer("deny", text)
        elif self._ticked:
            ticked = [request.options[index] for index in sorted(self._ticked)]
            typed = request.meant_by(text).splitlines()
            self._answer("reply", "\n".join(dict.fromkeys([*ticked, *typed])))
        elif request.options:
            self._answer("reply", request.meant_by(text) or request.options[self._option])
        elif text:
            self._answer("reply", text)

    def do_tick(self) -> None:
        self._tick(self._option)

    def _tick(self, option: int) -> None:
        self._option = option
        self._ticked ^= {option}

    def do_back(self) -> None:
        chosen = self._chosen
        if chosen and chosen.item.request.kind == "approval" and self.placeholder is not None:
            self._select(chosen)
        else:
            super().do_back()

    def do_next_tab(self, step: int = 1) -> None:
        if waiting := self.desk.inbox():
            chosen = self._entry
            self._select(waiting[(waiting.index(chosen) + step) % len(waiting)] if chosen else waiting[0])

    def do_previous_tab(self) -> None:
        self.do_next_tab(-1)

    def do_down(self, step: int = 1) -> None:
        chosen = self._chosen
        if chosen and (options := chosen.item.request.options):
            self._option = (self._option + step) % len(options)
        elif self._entry and self.scroll.overflows:
            self.scroll.move(step)
        else:
            self.do_next_tab(step)

    def do_up(self) -> None:
        self.do_down(-1)


def _require_rules(waiting: Waiting) -> tuple[str, ...]:
    if not (rules := waiting.item.request.always):
        raise UsageError("No rule could cover this call, so it can only be allowed once.")
    return rules


def _send(desk: Desk, waiting: Waiting, choice: Choice, text: str = "") -> None:
    desk.sessions.send(waiting.session.id, Answer(waiting.item.request.id, choice, text))
    desk.answered.add(waiting.item.request.id)
