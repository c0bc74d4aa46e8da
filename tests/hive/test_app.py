import json

import pytest

from tests.hive.voters import MODELS, answer, cast, held, vote_for
from tests.ui.driver import NARROW, WIDE, write_config
from tests.ui.test_snapshots import app, turn, usage  # noqa: F401
from zsx.agent.hive import report
from zsx.core import events as ev
from zsx.core.fold import fold
from zsx.core.hive_events import HiveRoundStarted, HiveStarted, HiveVoted


async def test_a_hive_starts_a_session_shows_its_votes_live_and_opens_a_member(start, server, folders):
    write_config(folders, server, f"hive.models = {json.dumps(MODELS)}")
    cast(
        server,
        ann=[answer("[b]Tabs"), vote_for("[b]Tabs")],
        bob=[answer("Spaces", "PEP 8 says so."), vote_for("[b]Tabs", "I give in.")],
        cy=[answer("Both"), held()],
    )
    async with start(size=NARROW) as zsx:
        await zsx.send("/hive Tabs or spaces?")
        await zsx.see("● round 2 of 3", "3 cy   ●   thinking")
        await zsx.send("/hive")
        await zsx.press("down")
        await zsx.see("Member 2 · round 2 · local/bob", "I give in.", "[b]Tabs")
        await zsx.press("left")
        await zsx.see("Member 2 · round 1", "PEP 8 says so.")
        await zsx.press("right", "down", "x")
        await zsx.see("member 3, round 2")
        await zsx.press("y")
        await zsx.see("✓ 2 of 3 agree", "It was stopped")
        await zsx.press("up", "enter")
        await zsx.until(lambda: zsx.desk.shown.title == "member 2, round 2")


async def test_a_question_that_cannot_be_asked_stays_in_the_composer(start, server, folders):
    write_config(folders, server, 'hive.models = ["local/ann", "anthropic/x"]')
    async with start() as zsx:
        await zsx.send("/hive")
        await zsx.see("No hive has been asked here")
        await zsx.press("escape")
        await zsx.send("/hive Tabs?")
        await zsx.see("anthropic needs a key")
        assert (zsx.draft, zsx.desk.is_blank, server.requests) == ("/hive Tabs?", True, [])


async def test_a_queued_question_comes_back_as_a_command(start, server):
    server.script(held())
    async with start() as zsx:
        await zsx.send("Work.")
        await zsx.see("Hm")
        await zsx.send("/hive Tabs?")
        await zsx.see("queued: /hive Tabs?")
        await zsx.press("up")
        assert zsx.draft == "/hive Tabs?"


def second_round():
    question = "How should we fix the token refresh race?"
    models = ("anthropic/claude-sonnet-5", "openai/gpt-5.5", "gemini/gemini-3-pro", "ollama/qwen3")
    why = "Two requests can both see an expired token (auth/token.py:41), and the second refresh voids the first."
    rounds = [
        [
            ("A1", "A lock for each account"),
            ("A2", "Serialise the refreshes"),
            ("A3", "Retry on 401"),
            "failed",
        ],
        [("A1", ""), ("A1", ""), "running", "queued"],
    ]
    events = [*turn("api", "refresh race", question), HiveStarted(question, models, 3)]

    def hive():
        return fold("h1", (ev.Record("h1", seq, 0, event) for seq, event in enumerate(events, 1))).hive

    events.append(report.opening(hive()))
    for number, votes in enumerate(rounds, 1):
        events += [report.round_note(hive())] if number > 1 else []
        ids = tuple(f"s{number}{member}" for member in range(1, 5))
        events.append(HiveRoundStarted(ids))
        for id, vote in zip(ids, votes, strict=True):
            status = vote if isinstance(vote, str) else "done"
            events.append(ev.SubagentUpdated(id, f"member {id[2]}, round {number}", status, "hive"))
            if status == "done":
                events += [usage(9000, 4, id), HiveVoted(id, "voted", *vote, why)]
            elif status == "failed":
                events.append(HiveVoted(id, "failed", reasons="It did not answer."))
    return {"h1": events}


@pytest.mark.parametrize("size", [WIDE, NARROW], ids=["wide", "narrow"])
@pytest.mark.parametrize("keys", [[], [*"/hive", "enter"]], ids=["live", "votes"])
def test_picture(snap_compare, app, keys, size):  # noqa: F811
    assert snap_compare(app(logs=second_round()), press=keys, terminal_size=size)
