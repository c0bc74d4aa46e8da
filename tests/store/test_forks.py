"""Forks against a model in which each one is a copy."""

import secrets

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.fold import fold
from zsx.core.usage import Tokens
from zsx.core.values import Image, Request, ToolCall
from zsx.store.checkpoints import load_runtime, save_checkpoint
from zsx.store.histories import load_history

_NUMBER = st.integers(0, 50)


def rows(log, table):
    return log.database.rows(f"SELECT count(*) FROM {table}")[0][0]


@given(
    st.lists(
        st.tuples(st.sampled_from(["say", "fork", "fork", "remove", "save"]), _NUMBER, _NUMBER), max_size=25
    )
)
def test_a_fork_reads_like_a_copy_whatever_is_removed(log, steps):
    root, before = secrets.token_hex(), [rows(log, table) for table in ("streams", "events", "snapshots")]
    copies = {root: [record.event for record in log.append(root, [ev.SessionStarted("/p", "a/b")])]}
    for number, (verb, which, position) in enumerate(steps):
        session = sorted(copies, key=list(copies).index)[which % len(copies)]
        at = position % len(copies[session]) + 1
        if verb == "say":
            log.append(session, said := [ev.UserMessage(f"{number}.{n}") for n in range(3)])
            copies[session] += said
        elif verb == "fork":
            log.fork(session, at, child := secrets.token_hex())
            copies[child] = [*copies[session][:at], ev.Forked(session), ev.HistoryInherited()]
        elif verb == "save":
            save_checkpoint(log, load_runtime(log, session, at))
        elif len(copies) > 1:
            log.remove(session)
            del copies[session]
            assert not log.holds(session)
        for id, events in copies.items():
            records = list(log.read(id))
            assert [(r.session, r.seq, r.event) for r in records] == [
                (id, n, e) for n, e in enumerate(events, 1)
            ]
            assert load_runtime(log, id, at) == fold(id, records[:at])
            messages = [record for record in records if isinstance(record.event, ev.UserMessage)]
            assert log.messages_before(id, at + 5, 4) == [r for r in messages if r.seq < at + 5][-4:]
    for session in copies:
        log.remove(session)
    assert [rows(log, table) for table in ("streams", "events", "snapshots")] == before


def test_a_fork_adds_two_rows_and_leaves_what_was_open_to_its_parent(log):
    call = ToolCall("c", "bash", {"command": "make"})
    request = Request("r", "approval", "c", "bash", "make")
    turn = [
        ev.TurnStarted(),
        ev.UserMessage("go"),
        ev.AssistantMessage((call,)),
        ev.UsageRecorded("m", Tokens(9)),
    ]
    log.append(
        "s",
        [*turn, ev.JobStarted("j", "serve", 1, ""), ev.PromptQueued("q", "next"), ev.RequestOpened(request)],
    )
    before = rows(log, "events")
    log.fork("s", 8, "f")
    state = load_runtime(log, "f")
    assert rows(log, "events") == before + 2 and load_runtime(log, "s").status == "waiting"
    assert (state.status, state.parent, state.prompts, state.usage.total.calls) == ("idle", "s", 0, 0)
    assert not (state.pending_tools or state.jobs or state.queue or state.needs_worker)
    assert "forked" in load_history(log, state).messages()[-1].output


def test_removing_a_parent_deletes_only_what_no_fork_shares(log):
    for name in ("shared", "private"):
        image = Image(name, "image/png", name, data=name.encode())
        log.append(name, [ev.SessionStarted("/p", "a/b", owner="s")])
        log.append("s", [ev.UserMessage(name, images=(image,)), ev.SubagentUpdated(name, name, "done")])
    log.fork("s", 3, "f")
    log.remove("s")
    assert {(each.id, each.owner) for each in log.streams()} == {("f", None), ("shared", "f")}
    assert (log.blob("shared"), log.blob("private")) == (b"shared", None)
    assert not log.database.rows("SELECT 1 FROM events WHERE CAST(body AS TEXT) LIKE '%private%'")
    with pytest.raises(UsageError, match="no longer exists"):
        log.append("s", [ev.UserMessage("more")])
    log.remove("f")
    assert not any(rows(log, table) for table in ("streams", "events", "blobs"))


@pytest.mark.parametrize(
    ("parent", "at", "said"), [("s", 0, "1 to 1"), ("s", 2, "1 to 1"), ("x", 1, "no longer")]
)
def test_a_fork_needs_a_position_that_exists(log, parent, at, said):
    with pytest.raises(UsageError, match=said):
        log.fork(parent, at, "f")
    assert not log.holds("f")
