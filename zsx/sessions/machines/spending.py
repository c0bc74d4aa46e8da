"""What several machines have spent, as one list."""

from collections import defaultdict
from collections.abc import Mapping
from operator import attrgetter

from zsx.sessions.watching.spending import Spending

_SAME_REQUESTS = attrgetter("session", "at", "model", "is_subagent")


def counted_once(here: list[Spending], others: Mapping[str, list[Spending]]) -> list[Spending]:
    """Two machines may have one session, and one copy may have gone on. For each quarter hour the fuller counts."""
    copies: dict[object, dict[str, list[Spending]]] = defaultdict(lambda: defaultdict(list))
    for host, items in {"": here, **others}.items():
        for each in items:
            copies[_SAME_REQUESTS(each)][host].append(each._replace(host=host) if host else each)
    return [each for by_host in copies.values() for each in max(by_host.values(), key=_tokens)]


def _tokens(items: list[Spending]) -> int:
    return sum(each.spend.total for each in items)
