"""The context gauge, opened: what fills the model's window."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from zsx.core.breakdown import KINDS, Share
from zsx.core.figures import plural, short_count
from zsx.core.runtime import SessionRuntime
from zsx.sessions.history import context_shares
from zsx.ui import marks
from zsx.ui.charts.fills import Fill, fills_for, shares
from zsx.ui.dialogs.browser import Browser, Entry, Page
from zsx.ui.dialogs.questions import Confirm
from zsx.ui.keeping_up import KeepingUp
from zsx.ui.rows import BOLD, Row, cell, row, span

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

# Kinds that share a colour.
_GROUPS = {
    "model": ("replies", "reasoning", "calls"),
    "results": ("results",),
    "user": ("prompts", "images"),
    "fixed": ("system", "instructions", "lessons", "tools", "mcp_tools", "unrecorded"),
    "zsx": ("summary", "notes"),
}
_GROUP_OF = {kind: group for group, kinds in _GROUPS.items() for kind in kinds}


class _Loader(KeepingUp):
    def __init__(self, view: "ContextView", state: SessionRuntime) -> None:
        super().__init__(view.app)
        self._view, self._state = view, state
        self.shares: list[Share] = []
        self.empty = "Reading…"

    def stamp(self) -> object:
        """A watched session is read from its start, so only once."""
        return 0 if self._state.is_watched else self._state.seq

    async def load(self) -> None:
        state = replace(self._state, context=replace(self._state.context))
        self.shares = await asyncio.to_thread(context_shares, self.app.desk.sessions, state)
        self.empty = "Nothing has been sent yet."
        if self.shares and not self._view.chosen_id:
            self._view.choose(max(self.shares, key=lambda share: share.tokens).kind)


class ContextView(Browser):
    width = 84
    follows_detail = False

    def __init__(self, app: "ZsxApp") -> None:
        super().__init__(app)
        self._state = self.desk.viewed.shown
        self.title = f"Context · {marks.title_of(self._state)}"
        self._loader = _Loader(self, self._state)

    def closed(self) -> None:
        super().closed()
        self._loader.stop()

    def rows(self, width: int, height: int) -> tuple[list[Row], list[Row]]:
        self._loader.notice_changes()
        page = self.page(width)
        footer = self.footer(page, width)
        return self.body(page, width, height - len(footer)), footer

    def room_for_entries(self, room: int, detail: int) -> int:
        return max(1, room - 1 - min(detail, 3))

    def page(self, width: int) -> Page:
        found, palette = self._loader.shares, self.desk.palette
        if not found:
            return Page([], [], self._loader.problem or self._loader.empty)
        fills = fills_for(list(_GROUPS), palette)
        if not fills["model"].pattern:  # the next colour would be red, which reads as a warning
            fills |= {"fixed": Fill(palette.muted, None), "zsx": Fill(palette.syntax["keyword"], None)}
        total, most = sum(each.tokens for each in found) or 1, max(each.tokens for each in found) or 1
        can_compact = not self._state.owner and not self.app.handlers.why_not("compact")
        actions = {"accept": ("compact", self._offer_compaction)} if can_compact else {}
        entries = []
        for share in found:
            fill = fills[_GROUP_OF[share.kind]]
            left = [
                cell(span(KINDS[share.kind], palette.text), 22),
                cell(span(short_count(share.tokens), palette.text), 6, to_right=True),
                cell(span(f"{share.tokens / total:.0%}  ", palette.muted), 7, to_right=True),
                fill.drawn("━", shares([share.tokens], most, max(1, width - 48))[0]),
            ]
            count = f"×{share.pieces}" if share.pieces > 1 else ""
            entries.append(Entry(share.kind, left, count, partial(self._largest, share, width), actions))
        return Page(self._gauge(found, fills, width), entries)

    def _gauge(self, found: list[Share], fills: dict[str, Fill], width: int) -> list[Row]:
        palette, context, size = self.desk.palette, self._state.context, max(1, width - 2)
        total, window = sum(each.tokens for each in found), context.window
        lengths = shares([each.tokens for each in found], max(total, window or 0), size)
        bar = [
            fills[_GROUP_OF[each.kind]].drawn("█", cells) for each, cells in zip(found, lengths, strict=True)
        ]
        bar.append(span("░" * (size - sum(lengths)), palette.border))
        words = f" of {window:,} tokens · {total / window:.0%}" if window else " tokens"
        compactions = [span(f"{plural(context.compactions, 'compaction')} so far", palette.muted)]
        headline = [span(f"{total:,}", palette.text + BOLD), span(words, palette.muted)]
        legend = ""
        if self._state.is_native:
            legend = (
                self._thresholds(size)
                if window
                else "Its window is unknown: set context_window in config.toml."
            )
        return [
            row(width, headline, compactions if context.compactions else []),
            row(width, bar),
            row(width, [span(legend, palette.muted)]),
            Row(),
        ]

    def _thresholds(self, size: int) -> str:
        rules, line = self.desk.settings.context, ""
        for share, words in ((rules.prune_at, "prunes ┘"), (rules.compact_at, "compacts ┘")):
            if (start := round(share * size) - len(words)) > len(line):
                line = line.ljust(start) + words
        return line

    def _largest(self, share: Share, width: int) -> list[Row]:
        palette = self.desk.palette
        return [
            row(width, [span(f"  {about}", palette.text)], [span(short_count(tokens), palette.muted)])
            for about, tokens in share.largest
        ]

    def _offer_compaction(self) -> None:
        question = "Have the model summarise the older messages? They stay in the transcript."
        self.app.open_dialog(Confirm(self.app, "Compact", question, "compact", self.desk.doing("compact")))
