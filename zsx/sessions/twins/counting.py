"""What was spent, with a driven session's requests under its own id and agent, and counted once."""

from typing import TYPE_CHECKING

from zsx.core.projects import project_of
from zsx.sessions.twins.finding import look_up
from zsx.sessions.twins.pairing import pair, twin_ids
from zsx.sessions.watching.spending import Spending, spending
from zsx.store.checkpoints import load_all_runtimes
from zsx.store.index import Index

if TYPE_CHECKING:
    from zsx.sessions.host import Sessions


def spending_of(sessions: "Sessions", index: Index, since: int, until: int) -> list[Spending]:
    items = spending(index, sessions.log, since, until)
    if not (drivers := {state.id: state for state in load_all_runtimes(sessions.log, only_driven=True)}):
        return items
    # The quick pass finds a twin, but only the full one knows of its prompts. No total depends on those.
    there = twin_ids(drivers.values()).keys() & {id for _, it in index.spenders() for id in it[:2]}
    prompted_at = {id: twin.prompted_at for id, twin in look_up(sessions, there).items()}
    shares, holders = pair(drivers.values(), dict.fromkeys(there, 0) | prompted_at)
    places = {id: (state.agent, project_of(state)) for id, state in drivers.items()}

    def placed(item: Spending) -> Spending:
        session = holders.get(item.session, item.session)
        if (place := places.get(session)) is None:
            return item
        return item._replace(session=session, agent=place[0], cwd=place[1])

    return [placed(item) for item in items if item.session not in shares]
