"""Real recordings of every agent, travelled through, forked and continued."""

import random

from tests.support.rig import MODEL
from tests.watching.test_recordings import take_as_home
from zsx.core import events as ev
from zsx.sessions.branches.comparing import compare
from zsx.sessions.branches.family import family
from zsx.sessions.branches.forking import fork
from zsx.sessions.branches.timeline import Timeline


def test_any_recorded_session_goes_on_in_zsx_from_any_position(rig, shared, project):
    take_as_home(shared / "samples" / "transcripts" / "recorded")
    rig.configure(models={MODEL: {"context_window": 5_000_000}})
    sessions, chance, models = rig.sessions, random.Random(1), rig.add_providers()
    originals = sessions.runtimes()
    sessions.is_monitored = True
    for state in originals:
        line = Timeline(sessions, state)
        line.extend(state.seq)
        at = chance.randint(1, line.head)
        assert line.state_at(at).message_count == sum(
            isinstance(record.event, ev.Message) for record in sessions.read(state.id, to=at)
        )
        rig.session = fork(sessions, state.id, at, model=chance.choice(models), here=project)
        assert compare(sessions, state.id, rig.session).common_prompts == line.prompts_to(at)
        assert {state.id, rig.session} <= {branch.id for branch in family(sessions, rig.session)}
        child = rig.turn("Go on", "Going.")
        assert (child.outcome, child.prompts, child.usage.total.calls) == ("success", 1, 1), state.native_id
    assert len({state.agent for state in originals}) >= 5
