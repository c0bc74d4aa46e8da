import pytest

from tests.support.rig import is_gone, until
from zsx.core import events as ev
from zsx.core.commands import Answer, Prompt
from zsx.demo.script import OFF_SCRIPT
from zsx.demo.stage import demo_sessions
from zsx.sessions.board import Board


def last_reply(state):
    return [record.event.text for record in state.messages if isinstance(record.event, ev.AssistantMessage)][
        -1
    ]


@pytest.mark.parametrize(
    ("choice", "ending", "style"),
    [("allow", "both tests pass", "overflow-x"), ("deny", "goes on failing", "flex-wrap")],
)
def test_the_demo_plays_to_its_end_and_leaves_nothing_behind(folders, choice, ending, style):
    with demo_sessions(word_pause_s=0) as (sessions, folder, first):
        board, asked = Board(sessions), {}

        def finished():
            assert board.drain().failures == []
            for state in board.sessions.values():
                for request in (item.request for item in state.requests if item.request.id not in asked):
                    asked[request.id] = request.subject
                    sessions.send(state.id, Answer(request.id, choice, "Scroll" if choice == "allow" else ""))
            return all(state.reviews.count for state in board.sessions.values())

        until(finished)
        fix, docs, navbar = sorted(board.sessions.values(), key=lambda state: "frn".index(state.title[0]))
        assert (
            fix.id == first
            and ending in last_reply(fix)
            and style in (folder / "../web/navbar.css").read_text()
        )
        assert sorted(asked.values()) == ["./reset-db", "What should the links do on a phone?"]
        for state in (fix, docs, navbar):
            assert (state.outcome, state.warnings, state.edit_count) == ("success", [], 1)
            assert state.usage.main.cost_usd and state.usage.subagent.cost_usd
            assert last_reply(state) != OFF_SCRIPT.text
        assert docs.reviews.consecutive_empty == 0 and sessions.lessons(folder).counts().total == 1 + (
            choice == "allow"
        )
        (job,) = navbar.running_jobs

        sessions.send(first, Prompt("And now?"))
        until(lambda: finished() and last_reply(fix) == OFF_SCRIPT.text)
    assert is_gone(job.pid) and not folder.exists() and not folders.data.exists()
