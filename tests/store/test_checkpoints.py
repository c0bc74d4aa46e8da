import secrets

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.strategies import values_of
from zsx.core import events as ev
from zsx.core.endings import after_crash
from zsx.core.fold import fold
from zsx.core.history import HISTORY_EVENTS, History
from zsx.store.checkpoints import load_all_runtimes, load_runtime, save_checkpoint
from zsx.store.histories import HISTORIES, KeptHistory, load_history
from zsx.store.journal import Journal

_FORWARD_EVENTS = [kind for kind in HISTORY_EVENTS if kind is not ev.Rewound]  # its gaps must be true ones


@settings(max_examples=40)
@given(events=st.lists(values_of(ev.StoredEvent), min_size=10, max_size=25))
def test_a_checkpoint_at_any_position_changes_no_answer(log, events):
    session = secrets.token_hex()
    records = log.append(session, [ev.SessionStarted("/p", "a/b"), *events])
    for position in range(1, len(records) + 1):
        save_checkpoint(log, fold(session, records[:position]))
        assert load_runtime(log, session) == fold(session, records)
        for at in (position - 1, position):
            assert load_runtime(log, session, at) == fold(session, records[:at])


@given(events=st.lists(values_of(ev.StoredEvent), min_size=10, max_size=25))
def test_recovery_leaves_nothing_open_whatever_came_before(log, events):
    journal = Journal(log, secrets.token_hex(), lambda _: None)
    journal.record(ev.SessionStarted("/p", "a/b"), *events, ev.TurnStarted())
    journal.record(*after_crash(journal.state, ""))
    assert not journal.state.needs_worker and not journal.state.pending_tools


@pytest.mark.parametrize(
    "damage",
    [
        "body = x'ff00'",
        "body = '{}'",
        "body = substr(body, 1, 50)",
        "body = CAST(replace(body, 'from', 'form') AS BLOB)",
        "version = version - 1",
    ],
)
def test_a_bad_or_outdated_checkpoint_is_skipped(log, damage):
    state = load_runtime(log, "s")
    state.cwd = "from the checkpoint"
    save_checkpoint(log, state)
    assert load_runtime(log, "s").cwd == "from the checkpoint"
    log.database.rows(f"UPDATE snapshots SET {damage}")
    assert load_runtime(log, "s").cwd == load_all_runtimes(log)[0].cwd == "/p"


def test_opening_a_long_session_reads_few_rows(log, monkeypatch):
    log.append("s", [ev.UserMessage("hi")] * 5000)
    load_runtime(log, "s")  # finds no checkpoint, and leaves one
    log.append("s", [ev.UserMessage("last")])
    read, rows = [], log.database.rows
    monkeypatch.setattr(log.database, "rows", lambda *query: read.extend(rows(*query)) or rows(*query))
    state = load_runtime(log, "s")
    assert (state.prompts, state.messages[-1].event.text) == (5001, "last") and len(read) < 60


def test_a_checkpoint_that_cannot_be_saved_does_not_fail_the_write(log):
    log.database.rows("CREATE TRIGGER full BEFORE INSERT ON snapshots BEGIN SELECT RAISE(ABORT, 'full'); END")
    Journal(log, "s", lambda _: None).record(ev.TurnStarted(), ev.TurnEnded("success"))
    assert load_runtime(log, "s").outcome == "success"


@settings(max_examples=40)
@given(events=st.lists(st.one_of(*map(values_of, _FORWARD_EVENTS)), min_size=10, max_size=25))
def test_a_snapshot_of_the_history_at_any_position_changes_no_answer(log, events):
    session = secrets.token_hex()
    records, replayed = log.append(session, [ev.SessionStarted("/p", "a/b"), *events]), History()
    whole = load_history(log, fold(session, records))
    for record in records:
        replayed.apply(record.event)
        replayed.seq = record.seq
        assert load_history(log, fold(session, records[: record.seq])) == replayed
        HISTORIES.save(log, session, record.seq, replayed)
        assert load_history(log, fold(session, records)) == whole


def test_a_long_session_goes_on_from_few_rows_and_any_position_is_near_a_snapshot(log, monkeypatch):
    log.append("s", [ev.UserMessage("hi"), ev.Compacted("gist")] * 5000)
    KeptHistory(log, load_runtime(log, "s")).current()
    log.append("s", [ev.UserMessage("last")])
    read, rows = [], log.database.rows
    monkeypatch.setattr(log.database, "rows", lambda *query: read.extend(rows(*query)) or rows(*query))
    assert len(KeptHistory(log, load_runtime(log, "s")).current().items) == 2 and len(read) < 70
    assert load_runtime(log, "s", 6100).prompts == 3050 and len(read) < 300
