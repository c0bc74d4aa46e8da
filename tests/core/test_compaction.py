import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.strategies import values_of
from zsx.core import events as ev
from zsx.core.breakdown import breakdown
from zsx.core.compaction import pieces, split
from zsx.core.history import HISTORY_EVENTS, History
from zsx.core.model import HistoryItem
from zsx.core.repair import repaired
from zsx.core.size import item_tokens, text_tokens
from zsx.core.usage import Tokens
from zsx.core.values import Text, ToolCall

HISTORIES = st.lists(st.one_of(*map(values_of, HISTORY_EVENTS)), max_size=20)


def folded(*events):
    history = History()
    for event in events:
        history.apply(event)
    return history


@pytest.mark.prevents("split tool round")
def test_no_cut_parts_a_call_from_its_result():
    calls = ev.AssistantMessage(tuple(ToolCall(id, "read", {}) for id in "abc"))
    results = [ev.ToolResult(id, "read", id * 40) for id in "abc"]
    history = folded(ev.UserMessage("go"), calls, *results, ev.AssistantMessage((Text("Done."),)))
    cuts = {split(history.items, room).kept for room in range(100)}
    assert cuts == {0, 1, 5, 6}
    for kept in cuts:
        assert not history.after(ev.Compacted("gist", kept, keeps_prompt=True)).faults()


@pytest.mark.prevents("split tool round")
@given(st.lists(values_of(HistoryItem), max_size=12), st.integers(0, 2000), st.integers(0, 2000))
def test_the_tail_fits_and_is_whole(items, room, more):
    items = repaired(items)
    cut = split(items, room, more)
    tail = items[len(cut.older) :]
    assert len(tail) == cut.kept and repaired(tail) == tail and sum(map(item_tokens, tail)) <= max(room, more)


@pytest.mark.prevents("oversized summary request")
@given(
    st.lists(st.tuples(st.sampled_from("aé日😀\n"), st.integers(1, 9000)), min_size=1), st.integers(100, 3000)
)
def test_what_is_summarised_comes_in_few_pieces_that_fit(texts, room):
    found = pieces([ev.UserMessage(character * count) for character, count in texts], room)
    assert 1 <= len(found) <= 6 and max(map(text_tokens, found)) <= room + 20


def test_after_a_rewrite_the_size_is_scaled_to_the_providers_count():
    def size_after(reported):
        usage = ev.UsageRecorded("m", Tokens(reported))
        said = (ev.UserMessage("x" * 4000), ev.AssistantMessage((Text("y" * 4000),)))
        history = folded(*said, usage, ev.Compacted("z" * 344))
        return history.estimate, history.tokens

    assert size_after(3000) == (100, 150) and size_after(1000) == (100, 50)
    grown = folded(ev.UserMessage("x"), ev.UsageRecorded("m", Tokens(500)), ev.Compacted("z" * 400))
    assert grown.tokens == 500 + grown.estimate - 1  # what a rewrite adds is not scaled


def test_notes_do_not_age_a_result():
    call, result = ev.AssistantMessage((ToolCall("a", "read", {}),)), ev.ToolResult("a", "read", "x" * 5000)
    notes = [ev.SystemNote("job", "Ended.", for_model=True), ev.StepStarted(1)] * 12
    history, pruning = folded(ev.UserMessage("go"), call, result, *notes), ev.Pruned(3, 10, 4000, 1500)
    lengths = []
    for _ in range(11):
        lengths.append(len(history.after(pruning).items[2].output) // 1000)
        history.apply(ev.UserMessage("more"))
    assert lengths == [5] * 3 + [3] * 7 + [0]


@given(HISTORIES)
def test_the_running_estimate_is_that_of_the_items_and_the_parts_sum_to_the_size(events):
    history = folded(*events)
    assert history.weight == sum(map(item_tokens, [*history.items, *history.held_notes]))
    shares = breakdown(history, history.tokens)
    assert sum(share.tokens for share in shares) == history.tokens or not history.estimate
