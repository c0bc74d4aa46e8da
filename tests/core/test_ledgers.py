from hypothesis import given
from hypothesis import strategies as st

from tests.support.strategies import values_of
from zsx.core import events as ev
from zsx.core.fold import fold
from zsx.core.ledgers import Account, Ledgers
from zsx.core.usage import Spend, Tokens
from zsx.core.values import Text

END = ev.TurnEnded("success")


def numbered(events):
    return [ev.Record("s", seq, 1000 * seq, event) for seq, event in enumerate(events, 1)]


def ledgers_of(*events):
    ledgers = Ledgers()
    for record in numbered(events):
        ledgers.apply(record)
    return ledgers


def begin(prompt):
    return ev.TurnStarted(), ev.UserMessage(prompt)


def spent(ticks, model="m", **more):
    return ev.UsageRecorded(model, Tokens(10, 1), ticks, 5, **more)


def costs(ledgers):
    return [turn.account.total.cost_ticks for turn in ledgers.turns], ledgers.unattributed.total.cost_ticks


_KINDS = (ev.TurnStarted, ev.UserMessage, ev.TurnEnded, ev.ToolStarted, ev.ToolResult, ev.SubagentUpdated)
_KINDS += (ev.HistoryInherited, ev.Forked, ev.Rewound, ev.StepStarted)


@given(
    st.lists(
        st.one_of(*map(values_of, _KINDS)).flatmap(
            lambda event: st.lists(values_of(ev.UsageRecorded), max_size=2).map(lambda usage: [event, *usage])
        ),
        max_size=20,
    )
)
def test_turns_and_the_rest_sum_to_the_ledger_that_the_session_shows(batches):
    events = [event for batch in batches for event in batch]
    ledgers, shown = ledgers_of(*events), fold("s", numbered(events)).usage
    whole = sum((turn.account for turn in ledgers.turns), ledgers.unattributed)
    assert whole == ledgers.session
    assert (whole.main, whole.subagent, whole.incomplete) == (shown.main, shown.subagent, shown.incomplete)
    assert all(whole.by_model.get(model, Spend()) == spend for model, spend in shown.by_model.items())
    assert all(
        sum(it.by_model.values(), Spend()) == it.total for it in (turn.account for turn in ledgers.turns)
    )


def test_a_subagent_counts_in_the_turn_that_started_it_or_its_ancestor_and_a_review_in_none():
    def update(id, status, role="general", **more):
        return ev.SubagentUpdated(id, id, status, role, **more)

    ledgers = ledgers_of(
        *(*begin("one"), spent(1), ev.ToolStarted("c"), update("early", "queued"), END),
        *(update("review", "queued", "review"), *begin("two"), spent(10), ev.ToolStarted("d")),
        *(update("late", "queued"), update("nested", "queued", "review", parent="early", is_asked_for=True)),
        *(spent(100, subagent="early"), spent(1000, subagent="late"), spent(10_000, subagent="review")),
        spent(100_000, subagent="nested", incomplete=True),
    )
    assert costs(ledgers) == ([100_101, 1010], 10_000)
    assert [turn.account.incomplete for turn in ledgers.turns] == [True, False] and ledgers.session.incomplete


def test_compaction_is_main_and_shown_apart_and_a_retry_is_no_new_step():
    ledgers = ledgers_of(
        *(*begin("one"), ev.StepStarted(1), ev.StepStarted(1), spent(1), spent(10, "n", is_compaction=True)),
        *(
            ev.UserMessage("steer"),
            ev.StepStarted(1),
            spent(100),
            END,
            ev.TurnStarted(only_compacts=True),
            spent(1000, is_compaction=True),
            END,
        ),
    )
    (turn,) = ledgers.turns
    assert (turn.prompt, turn.steps, costs(ledgers)) == ("one", 2, ([111], 1000))
    assert (turn.account.main.cost_ticks, turn.account.compaction.cost_ticks) == (111, 10)
    assert turn.account.by_model["m"] == Spend(20, 2, cost_ticks=101, calls=2, api_ms=10)


def test_a_rewind_marks_turns_and_refunds_nothing_and_can_be_undone():
    events = (*begin("one"), spent(1), END, *begin("two"), spent(10), END, ev.Rewound(4, ((5, 8),)))
    ledgers = ledgers_of(*events)
    assert ([turn.is_rewound for turn in ledgers.turns], costs(ledgers)) == ([False, True], ([1, 10], 0))
    assert not any(turn.is_rewound for turn in ledgers_of(*events, ev.Rewound(8, ())).turns)


def test_an_outcome_is_set_once():
    (turn,) = ledgers_of(*begin("one"), END, ev.TurnEnded("interrupted")).turns
    assert (turn.outcome, turn.duration_ms(0)) == ("success", 2000)


def test_inherited_history_counts_elsewhere():
    earlier = (*begin("one"), spent(1, incomplete=True), END, *begin("two"), spent(10), ev.HistoryInherited())
    left = ledgers_of(*earlier, END)
    assert (left.turns, left.session) == ([], Account())
    (turn,) = ledgers_of(*earlier, ev.AssistantMessage((Text("more"),)), spent(100), END).turns
    assert (turn.number, turn.prompt, turn.account.total.cost_ticks) == (1, "two", 100)
