"""`zsx branches` and `zsx diff`, and the timeline."""

import os
import random
from itertools import product

import pytest
from msgspec.structs import asdict
from rich.cells import cell_len

from tests.branches.logs import before, begin, prompts, rewind, talk, turn
from tests.support.claude_session import ClaudeSession
from tests.support.model_steps import Call, Say
from zsx.core import events as ev
from zsx.core.fold import fold
from zsx.sessions.branches import timeline as timeline_module
from zsx.sessions.branches.comparing import compare
from zsx.sessions.branches.family import family
from zsx.sessions.branches.forking import fork
from zsx.sessions.branches.timeline import Timeline
from zsx.sessions.searching.finding import find
from zsx.sessions.searching.indexing import catch_up, text_index
from zsx.store.phrases import Phrase


def grown(sessions, project, seed):
    """A family after random prompts, forks, rewinds and removals. No two prompts are alike."""
    chance, living = random.Random(seed), [begin(sessions, project, "p.")]
    for number in range(30):
        session, roll = chance.choice(living), chance.random()
        asked = list(prompts(sessions, session))
        if roll < 0.3 and asked:
            at = before(sessions, session, chance.choice(asked)) if roll < 0.2 else None
            living.append(fork(sessions, session, at))
        elif roll < 0.4 and asked:
            rewind(sessions, session, chance.choice(asked))
        elif roll < 0.47 and len(living) > 1:
            sessions.remove(session)
            living.remove(session)
        else:
            talk(sessions, session, f"p{number}.")
    return living


@pytest.mark.parametrize("seed", range(8))
def test_any_two_of_a_family_part_where_their_prompts_do(rig, project, seed):
    sessions = rig.sessions
    living = grown(sessions, project, seed)
    asked = {session: list(prompts(sessions, session)) for session in living}
    for one, other in product(living, repeat=2):
        common, comparison = len(set(asked[one]) & set(asked[other])), compare(sessions, one, other)
        assert comparison.common_prompts == common
        for side in comparison.sides:
            assert [each.prompt for each in side.turns] == asked[side.state.id][common:]
            assert side.spend.calls == side.prompts
    for session in living:
        assert {branch.id for branch in family(sessions, session) if branch.state} == set(living)
    mending = text_index(sessions.watched)
    mending.run(lambda index: catch_up(sessions, index))
    hits = mending.run(lambda index: find(sessions, index, Phrase("Answer to"), 1000))
    mending.close()
    said = {prompt for each in asked.values() for prompt in each}
    assert sorted("".join(hit.snippet) for hit in hits) == sorted(f"Answer to {it}." for it in said)


def test_the_tree_shows_fork_points_and_removed_ancestors(rig, project):
    sessions = rig.sessions
    root = begin(sessions, project, "a", "b")
    middle = talk(sessions, fork(sessions, root), "c")
    leaf, early = fork(sessions, middle), fork(sessions, root, before(sessions, root, "b"))
    sessions.remove(middle)
    tree = [(it["id"], it["depth"], it["removed"], it["shared_prompts"]) for it in rig.json("branches", leaf)]
    assert sorted(tree) == sorted(
        [(root, 0, False, None), (early, 1, False, 1), (middle, 1, True, None), (leaf, 2, False, 3)]
    )
    lines = rig.zsx("branches", leaf)[0].splitlines()
    assert "$0.02" in lines[1] and "removed" in lines[2] and f"│  ╰─ {leaf[:8]} *" in lines[3]


def test_the_diff_has_each_sides_work_and_reads_when_piped(rig, project):
    rig.turn("Start", "Started.")
    other = fork(rig.sessions, one := rig.session)
    rig.turn("Write it", Say(Call("write", path="a.py", content="x\ny\n")), "Wrote \x1b[2J **a.py** 日本語.")
    rig.turn("Test it", "Tested.")
    rig.session = other
    rig.turn("Test it", Say(Call("bash", command="false")), "It fails.")
    told = rig.json("diff", one, other)
    assert told["a"]["files"] == [{"path": "a.py", "added": 2, "removed": 0}] and told["b"]["files"] == []
    assert [[each and each["number"] for each in pair.values()] for pair in told["turns"]] == [
        [2, None],
        [3, 2],
    ]
    assert told["b"]["usage"] == rig.json("show", other)["usage"]["main"]
    text = rig.zsx("diff", one, other, env=os.environ | {"COLUMNS": "80"})[0]
    assert "1 prompt in common" in text and "✗ bash false" in text and "\x1b" not in text
    assert max(map(cell_len, text.splitlines())) <= 80
    assert any("3 › Test it" in line and "2 › Test it" in line for line in text.splitlines())
    assert "The two are the same" in rig.zsx("diff", one, one)[0]


def test_unrelated_sessions_compare_by_content(rig, project):
    one, other = (begin(rig.sessions, project, "same", last) for last in ("left", "right"))
    comparison = compare(rig.sessions, one, other)
    assert (comparison.by, comparison.common_prompts) == ("content", 1)
    assert [(a.prompt, b.prompt) for a, b in comparison.pairs] == [("left", "right")]


@pytest.mark.parametrize("kind", ["native", "watched"])
def test_the_timeline_stops_at_every_message_with_the_state_of_a_full_replay(rig, project, kind, monkeypatch):
    monkeypatch.setattr(timeline_module, "_BLOCK", 7)
    sessions = rig.sessions
    if kind == "native":
        session = begin(sessions, project, "a", "b", "c")
        rewind(sessions, session, "b")
        session = fork(sessions, talk(sessions, session, "d"))
        sessions.log.append(session, turn("e"))
    else:
        session = sessions.find(ClaudeSession().turn("a").prompt("b").edit("/x").reply("ok").turn("c").id)
    state = sessions.runtime(session)
    line = Timeline(sessions, state)
    for head in (10, state.seq):
        line.extend(head)
        assert line.message_beside(head + 1, -1)
    assert line.prompts == list(prompts(sessions, session).values())
    messages = [record.seq for record in sessions.records(state) if isinstance(record.event, ev.Message)]
    assert [line.message_beside(seq, 1) for seq in (0, *messages)] == [*messages, None]
    assert [line.message_beside(seq, -1) for seq in messages] == [None, *messages[:-1]]
    for seq in range(state.seq, 0, -1):
        then, replayed = asdict(line.state_at(seq)), asdict(fold(session, sessions.read(session, to=seq)))
        assert then | {"messages": 0, "unread": 0} == replayed | {"messages": 0, "unread": 0}
