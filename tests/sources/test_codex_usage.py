"""Codex's requests count once, in the thread that made them, wherever its files lie."""

import json
import shutil
import sys
from itertools import accumulate
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sources.codex_data import (
    MODEL,
    A,
    B,
    C,
    T,
    begin,
    call,
    counted,
    event,
    finish,
    header,
    item,
    message,
    output,
    record,
    response,
    row,
    save,
    spawned,
    timed,
)
from tests.sources.helpers import read, read_all, write_rows
from tests.sources.watched import listed, notes, outcomes, prompts, watch_too
from zsx.core.usage import Spend
from zsx.sources.codex import CodexSource


@pytest.fixture
def home():
    return Path.home()


def inputs(folders):
    return {id: (state.usage.main.input, state.usage.subagent.input) for id, state in listed(folders).items()}


def old_turn(prompt, *counts):
    return [event("user_message", message=prompt), event("agent_message", message=f"{prompt}!"), *counts]


def history():
    return [*old_turn("One", counted(50, 50), counted(50, 50)), *old_turn("Two", counted(120, 70))]


def test_input_leaves_out_the_cache_and_a_record_names_its_model(home):
    usage = {
        "input_tokens": 100,
        "cached_input_tokens": 60,
        "cache_write_input_tokens": 30,
        "output_tokens": 9,
    }
    spent = row(
        "token_usage_record", response_id="r1", model="other", usage=usage | {"reasoning_output_tokens": 4}
    )
    save(home, header(), *begin(), spent, spent)
    state = read_all(CodexSource(), home)[0].state
    assert state.usage.by_model == {"other": Spend(10, 9, 60, 30, calls=1, unpriced_calls=1)}
    assert (state.context.tokens, state.context.window) == (109, 1000)


@pytest.mark.prevents("Codex's tokens counted again")
def test_events_add_nothing_to_records(home, folders):
    never_served = counted(51, 999)
    turn = [*begin(), record("r1", 50), counted(50, 50), counted(50, 50), never_served, *finish()]
    save(home, header(), *turn, *begin(), counted(50, 888), record("r2", 70), call("c1", "exec_command"))
    assert inputs(folders) == {A: (120, 0)}


def test_an_event_that_sums_up_several_records_adds_nothing(home, folders):
    save(home, header(), *begin(), record("r1", 50), record("r2", 20), counted(70))
    assert inputs(folders) == {A: (70, 0)}


def test_a_thread_that_old_and_new_versions_took_turns_at(home, folders):
    new = [*begin(), counted(150, 30), record("r1", 30), record("r2", 5), counted(155, 5), *finish()]
    save(home, header(), *history(), *new, *begin(), counted(157, 2), *finish())
    assert inputs(folders) == {A: (157, 0)}


@pytest.mark.prevents("Codex's tokens counted again")
@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 3)), min_size=1, max_size=8), st.booleans())
def test_repeated_events_count_once(tmp_path_factory, requests, has_last):
    home, rows = tmp_path_factory.mktemp("home"), []
    totals = list(accumulate(tokens for tokens, _ in requests))
    for total, (tokens, copies) in zip(totals, requests, strict=True):
        rows += [event("token_count", info=None), counted(total, has_last and tokens)] * copies
    save(home, header(), *begin(), *rows)
    spend = read_all(CodexSource(), home)[0].state.usage.by_model[MODEL]
    assert (spend.input, spend.calls) == (totals[-1], len(requests))


def test_a_total_that_starts_again_on_resume(home, folders):
    save(home, header(), *history(), *old_turn("Three", counted(50)))
    assert inputs(folders) == {A: (170, 0)}


def test_each_event_counts_for_the_model_of_its_turn(home, folders):
    save(home, header(), *begin(), counted(50, 50), row("turn_context", model="other"), counted(120, 70))
    assert {model: spend.input for model, spend in listed(folders)[A].usage.by_model.items()} == {
        MODEL: 50,
        "other": 70,
    }


def test_a_turn_without_usage_makes_the_total_incomplete(home, folders):
    save(home, header(), *begin(), *finish())
    assert listed(folders)[A].usage.incomplete


@pytest.mark.prevents("Codex's tokens counted again")
@pytest.mark.parametrize("opening", [[header(B, forked_from_id=A)], [header(B), header(A)]])
@pytest.mark.parametrize("is_burst", [True, False])
def test_an_old_fork_replays_its_parent(home, folders, opening, is_burst):
    copied = timed([*opening, *history()], 100, 0.001 if is_burst else 1)
    save(home, *copied, *old_turn("Three", counted(150, 30)), thread=B, start=100)
    # Without its parent, only the pause after the copying tells what was copied.
    assert inputs(folders) == {B: (30 if is_burst else 150, 0)}
    save(home, header(), *history(), *old_turn("Later", counted(121, 1)), folder="archived_sessions")
    assert inputs(folders) == {A: (121, 0), B: (30, 0)}
    found = listed(folders)
    assert (found[B].parent, found[B].prompts, found[B].title) == (found[A].id, 1, "Three")


def test_a_fork_that_asks_its_parents_next_question_again(home, folders):
    save(home, header(), *history())
    copied = timed([header(B, forked_from_id=A), *history()[:4]], 100, 0.001)
    again = [event("user_message", message="Two"), event("agent_message", message="Other"), counted(80, 30)]
    save(home, *copied, *again, thread=B, start=100)
    assert (inputs(folders), listed(folders)[B].prompts) == ({A: (120, 0), B: (30, 0)}, 1)


def test_a_forks_copy_is_told_by_the_times_in_its_ids(home, folders):
    def uuid(second):
        time = f"{T + second * 1000:012x}"
        return f"{time[:8]}-{time[8:]}-7000-8000-000000000000"

    turns = [*begin("One", uuid(1)), counted(50, 50), *finish(), *begin("Two", uuid(9)), counted(80, 30)]
    save(home, header(uuid(5), forked_from_id=A), *turns, thread=uuid(5))
    assert inputs(folders) == {uuid(5): (30, 0)}
    assert prompts(read_all(CodexSource(), home)[0]) == ["One", "Two"]


@pytest.mark.parametrize("own", [[record("r2", 30), counted(150, 30)], [*finish()[:2], counted(150, 30)]])
def test_a_new_fork_copies_nothing_but_its_total(home, folders, own):
    save(home, header(), *begin(), record("r1", 120), *finish())
    base = {"thread_id": A, "end_ordinal_exclusive": 9, "end_byte_offset": 900}
    save(home, header(B, history_base=base), counted(120, 120), *begin(), *own, thread=B, start=100)
    found = listed(folders)
    assert (inputs(folders), found[B].parent) == ({A: (120, 0), B: (30, 0)}, found[A].id)


def task(text):
    content = [{"type": "input_text", "text": "Message Type: NEW_TASK\nPayload:\n"}]
    return response(
        "agent_message", content=[*content, {"type": "encrypted_content", "encrypted_content": text}]
    )


@pytest.mark.prevents("Codex's tokens counted again")
def test_a_subagent_skips_the_history_that_it_inherits(home, folders):
    before = [header(), *begin(), record("r1", 50), call("c1", "spawn_agent", task_name="review")]
    activity = {"agent_thread_id": B, "agent_path": "/root/review"}
    report = response("agent_message", author="/root/review", content=[{"text": "Payload:\nFine."}])
    after = [item("SubAgentActivity", id="c1", kind="started", **activity), output("c1", "{}"), report]
    save(home, *before, *after, item("SubAgentActivity", id="x", kind="completed", **activity), *finish())
    copied = [*before, event("turn_aborted")]
    opening = spawned(B, A, forked_from_id=A, subagent_history_start_ordinal=len(copied) + 1)
    own = [event("task_started"), task("gAAAAsealed"), record("r2", 30), *finish()]
    rows = ({"ordinal": number} | each for number, each in enumerate([opening, *copied, *own]))
    save(home, *rows, thread=B)
    parent, child = read_all(CodexSource(), home)
    assert (prompts(child), outcomes(child), child.state.tool_calls) == (["[encrypted]"], ["success"], 0)
    assert notes(parent) == [("subagent", "Message from review", "Fine.")]
    (subagent,) = listed(folders)[A].subagents.values()
    assert (subagent.id, subagent.name, subagent.status) == (child.state.id, "review", "done")
    assert inputs(folders) == {A: (50, 30)}


@pytest.mark.prevents("Codex's tokens counted again")
@pytest.mark.parametrize("copied", [[], history()])
def test_an_old_subagent_may_replay_its_parent_unannounced(home, folders, copied):
    save(home, header(), *history())
    source = {"subagent": {"thread_spawn": {"parent_thread_id": A, "agent_nickname": "Ada"}}}
    own = old_turn("Look", counted(150 if copied else 30, 30))
    save(home, header(B, source=source), *copied, *own, thread=B, start=100)
    assert inputs(folders) == {A: (120, 30)}
    assert [each.name for each in listed(folders)[A].subagents.values()] == ["Ada"]


def family(home):
    save(home, spawned(B, A), *begin(), record("r2", 30), thread=B, folder="sessions/2026/05/29")
    save(home, spawned(C, B), *begin(), record("r3", 4), thread=C)
    return save(home, header(), *begin(), record("r1", 50))


@pytest.mark.prevents("invalid Unicode")
@pytest.mark.skipif(sys.platform == "darwin", reason="macOS refuses such names")
def test_a_fork_and_its_parent_under_a_folder_whose_name_is_not_utf8(home, folders, monkeypatch):
    monkeypatch.setenv("HOME", str(odd := home / "caf\udce9"))
    save(odd, header(), *history())
    save(
        odd,
        header(B, forked_from_id=A),
        *history(),
        *old_turn("Three", counted(150, 30)),
        thread=B,
        start=100,
    )
    assert inputs(folders) == {A: (120, 0), B: (30, 0)}


def test_titles_and_archiving(home, folders):
    path = family(home)
    titles = [
        {"id": A, "thread_name": "First"},
        {"id": "gone", "thread_name": "x"},
        {"id": A, "thread_name": "Mine"},
    ]
    write_rows(home / ".codex/session_index.jsonl", titles)
    assert (listed(folders)[A].title, listed(folders)[A].ended_reason) == ("Mine", None)
    (home / ".codex/archived_sessions").mkdir()
    path.rename(home / ".codex/archived_sessions" / path.name)
    assert (inputs(folders), listed(folders)[A].ended_reason) == ({A: (50, 34)}, "archived by its agent")


def test_a_record_that_is_appended_to_a_torn_row_counts(home):
    path = save(home, header(), *begin(), record("r1", 50))
    whole, torn = path.read_bytes(), json.dumps(timed([message("assistant", "x")])[0], separators=(",", ":"))
    for size in range(1, len(torn), 7):
        path.write_bytes(whole + torn[:size].encode())
        save(home, record("r2", 30), mode="a")
        (found,) = read_all(CodexSource(), home)
        assert (found.state.usage.main.input, len(found.problems)) == (80, 1)


def test_its_folder_variable(home, tmp_path):
    family(tmp_path)
    assert len(read_all(CodexSource(), home, {"CODEX_HOME": str(tmp_path / ".codex")})) == 3


@pytest.mark.parametrize(("part", "name"), [("", "copy"), ("sessions", "sessions"), ("sessions", "copy")])
def test_an_extra_folder_is_its_home_or_holds_its_sessions(home, folders, tmp_path, part, name):
    family(tmp_path)
    for other in ("history.jsonl", "log/session.jsonl"):
        write_rows(tmp_path / ".codex" / other, [header("other"), *begin()])
    watch_too(folders, "codex", shutil.copytree(tmp_path / ".codex" / part, home / name))
    assert inputs(folders) == {A: (50, 34)}


def recognised(path):
    found = CodexSource().recognise(str(path), path.read_bytes())
    return [each.thread.native_id for transcript in found for each in read(CodexSource(), transcript)]


def test_it_recognises_a_rollout_with_its_subagents(home):
    path = family(home)
    assert recognised(path) == [A, B, C]
    assert recognised(path.rename(home / "chat.txt")) == [A]
    flat = [{"id": B, "timestamp": "2025-08-01T00:00:00Z"}, message("user", "Go")["payload"]]
    assert recognised(write_rows(home / "old", flat)) == [B]
    pis = {"type": "session", "id": B, "timestamp": "2025-08-01T00:00:00Z", "cwd": "/work"}
    assert recognised(write_rows(home / "pi", [pis])) == []


@pytest.mark.prevents("Codex's tokens counted again")
def test_records_that_follow_several_events_add_nothing(home, folders):
    save(home, header(), *begin(), counted(50, 50), counted(120, 70), record("r1", 50), record("r2", 70))
    assert inputs(folders) == {A: (120, 0)}
