import threading

import pytest

from tests.support.model_server import Call, Say
from tests.ui.driver import NARROW, WIDE, write_config


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_the_tree_shows_the_queue_and_escape_retraces_the_way_in(start, server, folders, size):
    write_config(folders, server, 'limits.max_subagents = 1\nroles.explore.model = "local/small"')
    hold = threading.Event()
    server.script(Say(Call("task", prompt="outer"), Call("task", prompt="later")), "Thanks.", when="delegate")
    server.script(Call("task", prompt="inner", role="explore"), "Report.", when="outer")
    server.script(Say("Looking closely.", hold=hold), when="inner")
    async with start(size) as ui:
        await ui.send("delegate")
        await ui.until(lambda: len(server.requests) == 3)
        session = ui.desk.shown.id
        await ui.send("/subagents")
        await ui.see("└ ● inner", "queued #1", "2 at work · 1 queued")
        await ui.press("down", "down", "x", "y")
        await ui.see("■ later")
        await ui.press("up", "up", "enter")
        await ui.see("subagent outer")
        await ui.send("/subagents")
        await ui.press("down", "enter")
        await ui.see("subagent inner", "Looking closely.")
        hold.set()
        await ui.press("escape")
        await ui.see("subagent outer", "Report.")
        await ui.press("escape")
        await ui.see("Thanks.")
        assert ui.desk.shown.id == session
        await ui.until(lambda: ui.desk.shown.outcome)  # the reply shows before its usage is logged
        await ui.send("/usage")
        await ui.see("of tokens", "    local/small")
        shares = {words[0]: words[-2] for line in ui.lines if "%" in line and (words := line.split()[1:])}
        assert (shares["main"], shares["general"], shares["explore"]) == ("40%", "40%", "20%")


async def test_escape_from_an_inherited_subagent_returns_to_the_fork(start, server):
    server.script(Call("task", prompt="look around"), "Thanks.", when="delegate")
    server.script("Report.", when="look around")
    async with start() as ui:
        await ui.send("delegate")
        await ui.idle()
        parent = ui.desk.shown
        await ui.send("/fork")
        await ui.until(lambda: ui.desk.shown.parent == parent.id)
        fork = ui.desk.shown.id
        await ui.click("task look around")
        await ui.see("subagent look around")
        await ui.press("escape")
        assert ui.desk.shown.id == fork
