import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.strategies import values_of
from zsx.core import events as ev
from zsx.core.history import History
from zsx.core.model import HistoryItem
from zsx.core.repair import repair
from zsx.core.values import Reasoning, Text, ToolCall


def history_of(*events):
    history = History()
    for event in events:
        history.apply(event)
    return history.messages()


def calling(*ids):
    return ev.AssistantMessage(tuple(ToolCall(id, "read", {}) for id in ids))


@pytest.mark.prevents("call without a result", "blank content")
@settings(max_examples=150)
@given(st.lists(values_of(HistoryItem), max_size=10))
def test_repair_is_idempotent_and_always_valid(items):
    messages = repair(items).items
    assert repair(messages) == (messages, [])
    unanswered = []
    for message in messages:
        if isinstance(message, ev.ToolResult):
            assert message.call_id == unanswered.pop(0) and message.output.strip()
            continue
        assert not unanswered
        if isinstance(message, ev.AssistantMessage):
            unanswered = [call.id for call in message.tool_calls]
            assert all(part.text.strip() for part in message.parts if isinstance(part, Text))
        assert unanswered or message.text.strip()
    assert not unanswered


@pytest.mark.prevents("call without a result", "split tool round")
def test_repair_keeps_the_last_duplicate_moves_the_displaced_and_drops_orphans():
    orphan, first, last = (ev.ToolResult(id, "read", text) for id, text in ("x0", "a1", "a2"))
    prompt = ev.UserMessage("go on")
    (call, answered, dangling, said), faults = repair([orphan, calling("a", "b"), first, prompt, last])
    assert (call, answered, said) == (calling("a", "b"), last, prompt)
    assert dangling.call_id == "b" and dangling.is_error and "unknown" in dangling.output
    assert [fault[:2] for fault in faults] == [("orphan", "x"), ("duplicate", "a"), ("unanswered", "b")]
    assert repair([calling("a"), prompt, last]) == (
        [calling("a"), last, prompt],
        [("displaced", "a", "read")],
    )


def test_a_note_waits_for_the_next_step():
    events = [ev.UserMessage("hi"), ev.StepStarted(1), ev.SystemNote("job", "It ended.", for_model=True)]
    events += [ev.SystemNote("notice", "For people only."), ev.AssistantMessage((Text("Hello"),))]
    texts = [message.text for message in history_of(*events, ev.StepStarted(2))]
    assert texts == ["hi", "Hello", "<system-note>\nIt ended.\n</system-note>"]
    assert len(history_of(*events)) == 2


def test_a_summary_replaces_all_but_the_kept_tail_which_loses_its_signatures():
    signed = ev.AssistantMessage((Reasoning("hm", {"signature": "s"}), Text("new")))
    summary, kept = history_of(ev.UserMessage("old"), signed, ev.Compacted("the gist", kept=1))
    assert "the gist" in summary.text and kept.parts == (Reasoning("hm"), Text("new"))
