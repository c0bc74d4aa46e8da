import pytest

from tests.watching.test_recordings import take_as_home
from zsx.core.ledgers import Account
from zsx.sessions import views
from zsx.sessions.statistics.gathering import Gatherer


@pytest.mark.parametrize("name", ["recorded", "public"])
def test_the_statistics_of_every_recording_agree_with_its_session(rig, shared, name):
    take_as_home(shared / "samples" / "transcripts" / name)
    states = [rig.sessions.runtime(row.id) for row in rig.sessions.runtimes()]
    assert any(state.usage.subagent.calls for state in states)
    for state in states:
        statistics = Gatherer(20).gather(rig.sessions, state)
        session, usage = statistics.session, state.usage
        assert (session.main, session.subagent, session.incomplete) == (
            usage.main,
            usage.subagent,
            usage.incomplete,
        )
        assert sum((turn.account for turn in statistics.turns), Account()).subagent == usage.subagent
        assert sum(turn.tool_calls for turn in statistics.turns) == state.tool_calls
        assert {file.path for file in statistics.files} == set(state.modified_files)
        assert all(turn.ended_at is not None for turn in statistics.turns)
        commands = views.detail(state, rig.sessions.records(state))["commands"]
        assert [each.command for each in statistics.commands] == commands
