"""When a Responses request may continue from a reply that the provider has stored.

Workers are short-lived, so what a refusal taught is kept in the history: the reply that follows a refused id
has its own id marked. If that one is refused too, the server takes no ids, and none is sent or kept again.
"""

from collections.abc import Sequence

from msgspec import Struct

from zsx.core.events import AssistantMessage
from zsx.core.model import HistoryItem

_ON_TRIAL = "trial:"


class Link(Struct, frozen=True):
    previous_id: str | None = None
    start: int = 0  # where in the history that reply is
    stores: bool = True
    follows_refusal: bool = False

    def id_to_keep(self, id: str | None) -> str | None:
        return f"{_ON_TRIAL if self.follows_refusal else ''}{id}" if id and self.stores else None


def next_link(history: Sequence[HistoryItem], model: str, refused_ids: set[str]) -> Link:
    is_last = True
    for index in reversed(range(len(history))):
        if not isinstance(reply := history[index], AssistantMessage):
            continue
        if reply.model != model:
            break
        if reply.response_id:
            id = reply.response_id.removeprefix(_ON_TRIAL)
            if is_last and id not in refused_ids:
                return Link(id, index)
            return Link(stores=id == reply.response_id, follows_refusal=is_last)
        is_last = False
    return Link()
