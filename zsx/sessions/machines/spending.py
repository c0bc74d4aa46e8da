"""What several machines have spent, as one list."""

from collections import defaultdict
from collections.abc import Mapping

from zsx.sessions.filters import in_projects
from zsx.sessions.host import Sessions
from zsx.sessions.machines.calls import call
from zsx.sessions.watching.spending import Spending, first_requests


@call
def comparable_spending(sessions: Sessions, since: int, until: int, projects: list[str]) -> list[Spending]:
    items = in_projects(sessions.spending(since, until), projects)
    firsts = sessions.watched.using_index(lambda index: first_requests(index, since, until), usage_only=True)
    return [each._replace(first_request=firsts.get((each.session, each.at), 0)) for each in items]


def counted_once(here: list[Spending], others: Mapping[str, list[Spending]]) -> list[Spending]:
    """Two machines may have one conversation, and one may have gone on. For each quarter hour the fuller counts."""
    copies: dict[object, dict[str, list[Spending]]] = defaultdict(lambda: defaultdict(list))
    for host, items in {"": here, **others}.items():
        for each in items:
            same = each.first_request or each.session, each.at, each.model, each.is_subagent
            copies[same][host].append(each._replace(host=host, first_request=0))
    return [each for by_host in copies.values() for each in max(by_host.values(), key=_tokens)]


def _tokens(items: list[Spending]) -> int:
    return sum(each.spend.total for each in items)
