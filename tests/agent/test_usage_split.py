"""The split of usage, against what the model server itself counted."""

import threading
from collections import Counter, defaultdict

import pytest

from tests.agent.test_roles import id_of
from tests.agent.test_subagents import statuses, tasks
from tests.support.model_server import Call, Say
from tests.support.rig import MODEL, on_every_protocol
from zsx.core import events as ev
from zsx.core.commands import Prompt, StopSubagent
from zsx.core.fold_subagents import REVIEWS_KEPT
from zsx.core.usage import Tokens
from zsx.sessions import views
from zsx.sessions.transfer.telling import story_of

KINDS = ("input", "output", "cache_read", "cache_write")
SMALL = "local/small"
WHO = {
    "go": ("main", MODEL),
    "outer": ("general", MODEL),
    "inner": ("explore", SMALL),
    "behind": ("explore", SMALL),
    "cut": ("test-gen", MODEL),
}


class Meter:
    """Gives each reply figures of its own, by which the server's ledger tells who spent what."""

    def __init__(self, rig):
        self._rig, self._spenders = rig, {}

    def script(self, name, *steps):
        for step in steps:
            number = len(self._spenders) + 1
            step.tokens = Tokens(101 * number, 7 * number, 13 * number)
            self._spenders[step.tokens.output] = WHO[name]
        self._rig.script(*steps, when=name)

    def billed(self):
        sums = defaultdict(Counter)
        for tokens in self._rig.server.ledger:
            sums[self._spenders[tokens.output]].update({kind: getattr(tokens, kind) for kind in KINDS})
        return dict(sums)


def counts(spent):
    return Counter({kind: spent[kind] for kind in KINDS})


@on_every_protocol
@pytest.mark.parametrize("is_cut", [False, True])
def test_the_split_equals_the_servers_ledger_and_is_incomplete_only_after_a_cut_stream(rig, is_cut):
    rig.configure(limits={"max_subagents": 2}, roles={"explore": {"model": SMALL}})
    meter, background, last = Meter(rig), threading.Event(), threading.Event()
    meter.script("behind", Say("Report.", hold=background))
    meter.script("outer", tasks("inner", role="explore"), Say("Report."))
    meter.script("inner", Say(Call("glob", pattern="*")), Say("Report."))
    meter.script("cut", Say(Call("glob", pattern="*")), Say("Half of", hold=last))
    both = Say(Call("task", prompt="cut", role="test-gen"), Call("task", prompt="never", role="review"))
    behind = tasks("behind", role="explore", background=True)
    meter.script("go", behind, tasks("outer"), both, Say("Meanwhile."), Say("Thanks."))
    rig.start("go")
    state = rig.wait(lambda state: statuses(state).get("never") == "queued" and state)
    rig.send(StopSubagent(id_of(state, "never")))
    cut = id_of(state, "cut")
    rig.wait(lambda _: (reply := rig.board.get(cut).live.reply) and "".join(reply.text) == "Half of")
    rig.wait(lambda state: statuses(state)["never"] == "cancelled")
    rig.send(StopSubagent(cut)) if is_cut else last.set()
    rig.wait(lambda state: state.outcome)
    background.set()  # between two turns
    usage = views.summary(rig.settle())["usage"]

    split = {
        (role, model): counts(spent)
        for role, of_role in usage["by_role"].items()
        for model, spent in of_role["by_model"].items()
    }
    assert sum(split.values(), Counter()) == counts(usage["subagent"])
    assert sum(map(counts, usage["by_role"].values()), Counter()) == counts(usage["subagent"])
    split[WHO["go"]], billed = counts(usage["main"]), meter.billed()
    assert usage["incomplete"] == is_cut and set(split) == set(WHO.values())
    if (
        is_cut
    ):  # some protocols tell the prompt's size at the start, before the server has counted the request
        assert split.pop(WHO["cut"]) >= billed.pop(WHO["cut"])
    assert split == billed


def test_a_background_subagent_stops_at_the_budget_after_the_turn_has_ended(rig):
    rig.configure(limits={"max_cost": 0.1})
    release = threading.Event()
    rig.script(Say(Call("glob", pattern="*"), tokens=Tokens(1000, 10_000), hold=release), when="behind")
    rig.script(tasks("behind", background=True), "Meanwhile.")
    rig.start("go")
    rig.wait(lambda state: state.outcome)
    release.set()
    state = rig.settle()
    assert (statuses(state), len(rig.requests)) == ({"behind": "failed"}, 3)
    assert "Stopped at the budget of $0.1" in rig.notes("subagent")[0]


def test_a_role_of_unknown_price_is_warned_of_once_under_a_budget_and_show_tells_the_split(rig):
    rig.configure(limits={"max_cost": 1}, roles={"explore": {"model": SMALL}})
    rig.server.default = "Report."
    rig.script(tasks("one", "two", role="explore"), when="go")
    rig.start()
    rig.send(Prompt("go"))
    assert [warning.split(" is ")[0] for warning in rig.settle().warnings] == [f"The price of {SMALL}"]
    shown = rig.zsx("show", rig.session)[0]
    assert f"usage of main: 240 · $0.001 · 50%\nusage of explore on {SMALL}: 240 · $? · 50%\n" in shown


def test_old_reviews_leave_the_runtime_and_stay_in_show_export_and_the_counters(rig):
    ids = [f"review{number:02}" for number in range(REVIEWS_KEPT + 5)]
    events = [ev.SubagentUpdated("asked", "asked", "done", "review", is_asked_for=True)]
    for id in ids:
        events.append(ev.SubagentUpdated(id, id, "running", "review"))
        events.append(ev.UsageRecorded(MODEL, Tokens(10, 1), subagent=id))
        events.append(ev.SubagentUpdated(id, id, "done", "review", tool_calls=2))
    rig.sessions.log.append(rig.start(), events)
    state = rig.sessions.runtime(rig.session)
    assert list(state.subagents) == ["asked", *ids[5:]]
    shown = views.detail(state, rig.sessions.records(state))
    listed = [(each["id"], each["usage"]["input"]) for each in shown["subagents"]]
    assert listed == [("asked", 0), *((id, 10) for id in ids)]
    assert (shown["tool_calls"]["subagent"], shown["usage"]["by_role"]["review"]["input"]) == (50, 250)
    assert [strand.id for strand in story_of(rig.sessions, state.id).subagents] == ["asked", *ids]
