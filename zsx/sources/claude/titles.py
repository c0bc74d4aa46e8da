"""A session's title: the user's own, or else the model's, or else an old summary, or else its command."""

from msgspec import Struct

from zsx.sources.claude.rows import Label, Row
from zsx.sources.scribe import Scribe

_COMMAND, _SUMMARY, _MODELS, _USERS = range(1, 5)
_SUMMARIES_KEPT = 50


class Titles(Struct, omit_defaults=True):
    rank: int = 0
    # A file opens with summaries of other sessions too. Only the row that each one ends at tells which.
    summaries: dict[str, str] = {}

    def take(self, label: Label, out: Scribe) -> None:
        if label.custom_title:
            self._offer(_USERS, label.custom_title, out)
        elif label.ai_title:
            self._offer(_MODELS, label.ai_title, out)
        elif not label.summary:
            return
        elif not label.leaf_uuid or out.has_seen(label.leaf_uuid):
            self._offer(_SUMMARY, label.summary, out)
        else:
            self.summaries[label.leaf_uuid] = label.summary[:200]
            if len(self.summaries) > _SUMMARIES_KEPT:
                del self.summaries[next(iter(self.summaries))]

    def follow(self, record: Row, first_command: str | None, out: Scribe) -> None:
        if self.summaries and (summary := self.summaries.pop(record.uuid or "", None)):
            self._offer(_SUMMARY, summary, out)
        elif first_command and not self.rank and record.type == "assistant":
            self._offer(_COMMAND, first_command, out)

    def _offer(self, rank: int, title: str, out: Scribe) -> None:
        if rank >= self.rank:
            self.rank = rank
            out.title(title)
