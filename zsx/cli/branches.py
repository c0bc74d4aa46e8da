"""`fork` and `branches`."""

from contextlib import suppress

from zsx.cli.describing import status_words
from zsx.cli.opening import opened
from zsx.cli.output import note, say, say_json, say_table
from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.figures import short_cost
from zsx.core.text import one_line
from zsx.sessions import views
from zsx.sessions.branches.family import Branch, family
from zsx.sessions.branches.forking import fork
from zsx.sessions.inputs import working_folder


def fork_session(prefix: str, at: int | None, model: str | None, as_json: bool) -> None:
    here = None
    with suppress(UsageError):
        here = working_folder()
    with opened() as sessions:
        state = sessions.runtime(fork(sessions, sessions.find(prefix), at, model=model, here=here))
    if as_json:
        say_json(views.summary(state) | {"forked_at": state.forked_at})
    else:
        say(f"Forked {state.id}: {one_line(state.title)}")
    for event in (record.event for record in state.messages if record.seq > state.forked_at):
        if isinstance(event, ev.SystemNote) and event.kind != "fork":
            note(event.message)
    if not as_json:
        note(f"Go on with `zsx open {state.id[:8]}`, or `zsx run --session {state.id[:8]} PROMPT`.")


def print_branches(prefix: str, as_json: bool) -> None:
    with opened() as sessions:
        tree = family(sessions, session := sessions.find(prefix))
    if as_json:
        say_json(list(map(_as_json, tree)))
        return
    rows = [
        ("SESSION", "STATUS", "FORKED", "COST", "TITLE"),
        *(_row(each, each.id == session) for each in tree),
    ]
    say_table(rows, may_cut=(-1,))
    if len(tree) == 1:
        note(f"It has no forks. `zsx fork {tree[0].id[:8]}` makes one.")


def _row(branch: Branch, is_asked: bool) -> tuple[str, ...]:
    name = f"{branch.guide}{one_line(branch.id)[:8]}{' *' * is_asked}"
    if (state := branch.state) is None:
        return name, "removed", "", "", ""
    cost, agent = (
        short_cost(state.usage.total, state.usage.incomplete),
        f"{state.agent}: " * (not state.is_native),
    )
    return name, status_words(state), branch.point, cost, agent + one_line(state.title, 60)


def _as_json(branch: Branch) -> views.Json:
    state = branch.state
    return {
        "id": branch.id,
        "parent": branch.parent,
        "depth": len(branch.is_last),
        "removed": state is None,
        "forked_at": (state and state.forked_at) or None,
        "shared_prompts": branch.shared_prompts,
        "session": state and views.summary(state),
    }
