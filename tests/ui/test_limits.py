from tests.support.model_server import Fail
from tests.ui.transcript.harness import palette_of
from zsx.core import events as ev
from zsx.core.fold import fold
from zsx.core.periods import clock_time
from zsx.ui import marks


async def test_a_limit_says_when_it_resets_and_how_to_go_on(start, server):
    server.script(Fail(429, "slow down", {"retry-after": "90000"}), "Back again.")
    async with start() as ui:
        await ui.send("go")
        await ui.until(lambda: ui.desk.session.limit)
        when = clock_time(ui.desk.session.limit.resets_at, ui.desk.now)
        await ui.see(f"resumes {when}", f"Limited until {when}", "goes on by itself")
        await ui.see(f"limited until {when} · ctrl+c cancel")
        await ui.send("/model local/other")
        await ui.see("Back again.")
        await ui.lose("imited until")


def test_an_agents_call_for_attention_shows_in_its_row():
    events = ev.TurnStarted(), ev.AttentionRaised("help", "Which\nbranch?")
    state = fold("s", (ev.Record("s", seq, seq * 60_000, event) for seq, event in enumerate(events, 1)))
    palette = palette_of()
    assert marks.session_mark(state, palette)[:2] == ("⚑", palette.warning)
    assert (marks.activity(state, 0), marks.status_age(state, 300_000)) == ("Which branch?", "3m")
    assert marks.last_active(state, 10**9) == ""
