"""Claude Code's requests count once, in the session that made them, wherever its files lie."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sources.claude_data import (
    MODEL,
    A,
    B,
    answer,
    assistant,
    call,
    counts,
    project_folder,
    result,
    row,
    save,
    sidechain,
    stamp,
    typed,
    use,
    user,
)
from tests.sources.helpers import read, read_all, write_rows
from tests.sources.watched import listed, prompts, watch_too
from zsx.sources.claude import ClaudeSource


@pytest.fixture
def home():
    return Path.home()


def outputs(folders):
    return {
        id: (state.usage.main.output, state.usage.subagent.output) for id, state in listed(folders).items()
    }


def history():
    return [typed("One", 1), answer("m1", at=2, usage=counts(7))]


@pytest.mark.prevents("Claude Code's tokens summed wrongly")
def test_a_response_counts_once_at_its_largest_with_the_price_of_an_hours_cache(home, folders):
    cache = {"cache_creation_input_tokens": 1000, "cache_creation": {"ephemeral_1h_input_tokens": 1000}}
    save(home, user("Go"), *(assistant("m1", "x", usage=counts(n, **cache)) for n in (2, 2, 70)))
    usage = listed(folders)[A].usage
    spend = usage.by_model[MODEL]
    assert (spend.input, spend.output, spend.cache_write, spend.calls) == (100, 70, 1000, 1)
    assert spend.cost_usd == pytest.approx((100 * 3 + 70 * 15 + 1000 * 6) / 1e6)
    assert not usage.incomplete


@pytest.mark.prevents("Claude Code's tokens summed wrongly")
@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 99), st.booleans()), min_size=1, max_size=20))
def test_any_order_of_copies_gives_the_largest_of_each(tmp_path_factory, blocks):
    home = tmp_path_factory.mktemp("home")
    rows = (
        assistant(f"m{id}", "x", usage=counts(n), stop="tool_use" if ends else None) for id, n, ends in blocks
    )
    save(home, typed("Go"), *rows)
    largest = {id: n for id, n, _ in sorted(blocks)}
    spend = read_all(ClaudeSource(), home)[0].state.usage.main
    assert (spend.input, spend.output) == (100 * len(largest), sum(largest.values()))


@pytest.mark.parametrize(("output", "is_incomplete"), [(1, True), (400, False)])
def test_a_count_from_the_start_of_the_stream_makes_the_total_incomplete(
    home, folders, output, is_incomplete
):
    save(home, user("Go"), assistant("m1", "word " * 300, usage=counts(output)), user("On"), answer("m2"))
    usage = listed(folders)[A].usage
    assert (usage.incomplete, usage.main.output, usage.main.calls) == (is_incomplete, output + 10, 2)


def test_a_response_without_usage_makes_the_total_incomplete(home, folders):
    bare = answer("m1")
    del bare["message"]["usage"]
    save(home, user("Go"), bare)
    assert listed(folders)[A].usage.incomplete


def test_context_use_is_that_of_the_latest_request(home, folders):
    latest = answer("m2", usage=counts(5, 20, cache_read_input_tokens=300), requestedModel=f"{MODEL}[1m]")
    save(home, *history(), typed("Two"), latest)
    context = listed(folders)[A].context
    assert (context.tokens, context.window) == (325, 1_000_000)


def test_a_marked_fork_shows_its_history_and_counts_only_its_own(home, folders):
    prompt, reply = history()
    own = [typed("Two", 9), answer("m2", at=10, usage=counts(30), model="claude-haiku-4-5")]
    save(home, prompt, reply | {"requestSessionId": A}, *own, session=B)
    assert prompts(read_all(ClaudeSource(), home)[0]) == ["One", "Two"]
    assert outputs(folders) == {B: (30, 0)}
    save(home, prompt, reply | {"requestSessionId": A})
    found = listed(folders)
    fork = found[B]
    assert (fork.parent, fork.prompts, fork.title) == (found[A].id, 1, "Two")
    assert (found[A].usage.main.output, list(fork.usage.by_model)) == (7, ["claude-haiku-4-5"])


def test_a_headless_fork_is_dated_by_its_queued_prompt(home, folders):
    prompt, reply = history()
    queued = {"type": "queue-operation", "operation": "enqueue", "timestamp": stamp(9)}
    copied = [prompt, reply | {"requestSessionId": A}, typed("Never answered", 3)]
    save(home, queued, *copied, typed("Two", 9), answer("m2", at=10), session=B)
    assert listed(folders)[B].prompts == 1


def test_a_copy_with_zeroed_usage_takes_nothing_away(home, folders):
    kept = answer("m1", usage=counts(0, 0))
    save(home, *history(), row("system", subtype="compact_boundary"), kept)
    save(home, kept, typed("Two", 9), answer("m2", at=10, usage=counts(30)), session=B)
    assert outputs(folders) == {A: (7, 0), B: (30, 0)}


@pytest.mark.parametrize("keeps_id", [True, False])
@pytest.mark.parametrize(("original", "copy"), [(A, B), (B, A)])
def test_unmarked_copies_belong_to_the_earliest_session(home, folders, original, copy, keeps_id):
    shared = history()
    copied = [each | {"sessionId": original if keeps_id else copy} for each in shared]
    save(home, *copied, user("Two", 9), answer("m2", at=10, usage=counts(30)), session=copy)
    assert outputs(folders) == {copy: (37, 0)}
    save(home, *shared, session=original)
    assert outputs(folders) == {original: (7, 0), copy: (30, 0)}
    assert listed(folders)[copy].prompts == 1


def test_a_compaction_counts_in_the_main_thread(home, folders):
    save(home, *history())
    sent = row("attachment", attachment={"type": "model_call", "sent": {"model": "claude-haiku-4-5"}})
    came = row(
        "attachment", attachment={"type": "model_call", "came": {"requestId": "r", "usage": counts(50)}}
    )
    calls = sidechain([sent, user("Sum up", isMeta=True), came], agentId="model-calls")
    save(home, *calls, name=f"{A}/subagents/model-calls/calls.jsonl.record")
    state = listed(folders)[A]
    assert {model: spend.output for model, spend in state.usage.by_model.items()} == {
        MODEL: 7,
        "claude-haiku-4-5": 50,
    }
    assert (state.usage.main.output, state.subagents, state.context.tokens) == (57, {}, 107)


def delegation(**outcome):
    """The call's result repeats the usage of the child's last request."""
    asked = call("t1", "Task", description="Review", prompt="Look")
    return [user("Go"), asked], [result("t1", usage=counts(40), totalTokens=140, **outcome), answer("m2")]


def child(prompt="Look", name="c"):
    steps = [call(f"{name}1", "Read", file_path="a"), result(f"{name}1"), answer(name, usage=counts(40))]
    return [user(prompt), *steps]


@pytest.mark.parametrize("name", [None, "agent-a1.jsonl", f"{A}/subagents/agent-a1.jsonl"])
def test_a_subagent_in_each_of_its_layouts(home, folders, name):
    if name:
        before, after = delegation(agentId="a1")
        save(home, *before, *after)
        save(home, *sidechain(child(), agentId="a1"), name=name)
    else:
        before, after = delegation()
        save(home, *before, *sidechain(child()), *after)
    assert outputs(folders) == {A: (20, 50)}
    state = listed(folders)[A]
    (subagent,) = state.subagents.values()
    assert (subagent.name, subagent.status, subagent.tool_calls) == ("Review", "done", 1)
    assert (state.prompts, state.tool_calls) == (1, 1)


def test_inline_subagents_that_run_at_once_are_told_apart(home, folders):
    asked = [assistant("m1", use(name, "Task", description=name, prompt=name)) for name in "xy"]
    pairs = zip(sidechain(child("y", "y")), sidechain(child("x", "x")), strict=True)
    save(home, user("Go"), *asked, *(each for pair in pairs for each in pair), result("x"), result("y"))
    subagents = listed(folders)[A].subagents.values()
    assert {each.name: (each.tool_calls, each.usage.output) for each in subagents} == {
        "x": (1, 50),
        "y": (1, 50),
    }


def test_a_nested_subagent_is_named_and_ended_by_its_meta_file(home, folders):
    save(home, *history())
    save(home, *sidechain(child()[:2], agentId="a2"), name=f"{A}/subagents/agent-a2.jsonl")
    meta = {"description": "Deep", "agentType": "Explore", "parentAgentId": "a1", "finished": True}
    write_rows(project_folder(home) / A / "subagents/agent-a2.meta.json", [meta])
    (subagent,) = listed(folders)[A].subagents.values()
    assert (subagent.name, subagent.role, subagent.status) == ("Deep", "Explore", "done")


def test_a_forked_subagent_does_not_count_the_response_that_it_starts_with(home, folders):
    before, _ = delegation()
    save(home, *before)
    copied = sidechain([before[1], user("Look"), answer("c", usage=counts(40))], agentId="a1")
    save(home, {"type": "fork-context-ref"}, *copied, name=f"{A}/subagents/agent-a1.jsonl")
    assert outputs(folders) == {A: (10, 40)}
    assert [each.tool_calls for each in listed(folders)[A].subagents.values()] == [0]


def test_a_response_that_is_appended_to_a_torn_row_counts(home):
    whole = save(home, *history()).read_bytes()
    torn = json.dumps(result("t1", "x")).encode()
    for size in range(1, len(torn), 7):
        (project_folder(home) / f"{A}.jsonl").write_bytes(whole + torn[:size])
        save(home, answer("m2", usage=counts(30)), mode="a")
        (found,) = read_all(ClaudeSource(), home)
        assert (found.state.usage.main.output, len(found.problems)) == (37, 1)


@pytest.mark.prevents("merged projects")
def test_the_project_is_the_recorded_folder(home, folders):
    save(home, user("One"))
    save(home, user("Two", cwd="/work/x/y"), session=B)
    assert {id: state.cwd for id, state in listed(folders).items()} == {A: "/work/x-y", B: "/work/x/y"}


def test_its_folder_variables(home, tmp_path):
    save(home, *history())
    assert read_all(ClaudeSource(), home, {"CLAUDE_CONFIG_DIR": str(tmp_path)}) == []
    (home / ".claude").rename(home / "claude")
    for environment in ({"CLAUDE_CONFIG_DIR": "~/claude"}, {"XDG_CONFIG_HOME": str(home)}):
        assert len(read_all(ClaudeSource(), home, environment)) == 1


@pytest.mark.parametrize(
    ("part", "name"),
    [("", "copy"), ("projects", "projects"), ("projects", "copy"), ("projects/-work-x-y", "one")],
)
def test_an_extra_folder_is_its_home_or_holds_its_sessions(home, folders, tmp_path, part, name):
    save(tmp_path, *history())
    save(tmp_path, *sidechain(child(), agentId="a1"), name=f"{A}/subagents/agent-a1.jsonl")
    save(tmp_path, user("Output"), session=B, name=f"{A}/tool-results/output.jsonl")
    write_rows(tmp_path / ".claude/history.jsonl", [user("Typed", sessionId=B)])
    watch_too(folders, "claude", shutil.copytree(tmp_path / ".claude" / part, home / name))
    assert outputs(folders) == {A: (7, 50)}


def recognised(path):
    return ClaudeSource().recognise(str(path), path.read_bytes())


def test_it_recognises_a_transcript_with_its_subagents(home):
    path = save(home, *history())
    save(home, *sidechain(child(), agentId="a1"), name="agent-a1.jsonl")
    save(home, *sidechain(child(), agentId="a2"), name=f"{A}/subagents/agent-a2.jsonl")
    save(home, *sidechain(child(), agentId="a3"), name="agent-a3.jsonl", session=B)
    threads = [each.thread for found in recognised(path) for each in read(ClaudeSource(), found)]
    assert [thread.native_id for thread in threads] == [A, f"{A}/a1", f"{A}/a2"]
    (renamed,) = recognised(path.rename(home / "chat.txt"))
    assert read(ClaudeSource(), renamed)[0].thread.native_id == A


@pytest.mark.parametrize(
    "other",
    [
        {"sessionId": A, "projectHash": "1", "messages": [{"type": "summary"}]},
        {"type": "message", "parentId": "1", "message": {"role": "user"}},
        {"type": "session_meta", "payload": {"id": A}},
    ],
)
def test_it_does_not_recognise_other_agents_files(home, other):
    assert recognised(write_rows(home / "other.jsonl", [other])) == []


def test_an_advisor_counts_as_its_own_model_and_not_as_context(home, folders):
    advice = counts(900, 150_100, type="advisor_message", model="claude-opus-4-8")
    rounds = [counts(10, 150_000, type="message"), advice, counts(30, 151_000, type="message")]
    final = counts(40, 301_000, iterations=rounds)
    blocks = [assistant("m2", "Asking.", usage=counts(1, 150_000)), *[answer("m2", usage=final)] * 2]
    save(home, *history(), typed("Two"), *blocks, typed("Three"), answer("m3", usage=final))
    state = listed(folders)[A]
    spent = {model: (each.input, each.output) for model, each in state.usage.by_model.items()}
    assert spent == {MODEL: (602_100, 87), "claude-opus-4-8": (300_200, 1800)}
    assert (state.model, state.context.tokens, state.context.window) == (MODEL, 151_030, 200_000)
