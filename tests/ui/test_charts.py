"""After a change of looks: pytest tests/ui/test_charts.py --snapshot-update"""

from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.spenders import busy_weeks, claude, codex, local_zone, native
from tests.ui.driver import NARROW, WIDE, Driver, running
from zsx.config.themes import load_theme, theme_names
from zsx.core.projects import project_names
from zsx.core.usage import Spend
from zsx.sessions.event_queue import Scanning
from zsx.sessions.host import Sessions
from zsx.sessions.usage_report import Usage
from zsx.sessions.watching.spending import Spending
from zsx.store import log as log_module
from zsx.ui.app import ZsxApp
from zsx.ui.charts.columns import column_chart
from zsx.ui.charts.fills import fills_for
from zsx.ui.charts.look import Look
from zsx.ui.charts.subject import Part
from zsx.ui.desk import Launch
from zsx.ui.launch import make_desk
from zsx.ui.palette import Palette
from zsx.ui.rows import width_of

NOW = datetime(2027, 1, 15, 17, 7, tzinfo=UTC)
EARLIER = NOW - timedelta(hours=1)


@pytest.fixture
def home(monkeypatch):
    monkeypatch.setattr(log_module, "time", SimpleNamespace(time_ns=lambda: int(NOW.timestamp()) * 10**9))
    with local_zone("UTC"):
        yield Path.home()


@pytest.fixture
def charts(home, folders, project):
    """The app, following the other agents' files, with the charts open."""

    @asynccontextmanager
    async def start(size=WIDE):
        async with running(folders, project, size) as driver:
            driver.desk.watch().want_history()
            try:
                await driver.press("f5")
                yield driver
            finally:
                driver.desk.stop_watching()

    return start


async def test_keys_change_the_column_the_period_the_measure_and_the_grouping(home, charts):
    claude(home, "recent", [EARLIER, NOW - timedelta(1), NOW - timedelta(1, 60)])
    claude(home, "older", [NOW - timedelta(50)], cwd="/w/web")
    async with charts(NARROW) as app:
        await app.see("$2.70 in 30 days", "Fri 15 Jan", "main $0.90")
        await app.press("left")
        await app.see("Thu 14 Jan", "main $1.80")
        await app.press("p", "t")
        await app.see("4.6M tokens in 90 days", "Week of 11 Jan 2027")
        await app.press("tab", "down")
        await app.see("75%", "▸ web", "/w/web", "web by week")
        await app.click("Today")
        await app.see("1.1M tokens today", "api by hour")
        await app.press("escape")
        await app.lose("Usage")


async def test_enter_leads_from_a_project_to_its_sessions_and_opens_one(home, charts):
    claude(home, "mend the login", [EARLIER, NOW])
    codex(home, "paint the navbar", [NOW - timedelta(3)], cwd="/w/web")
    async with charts(NARROW) as app:
        await app.see("2 sessions")
        await app.press("tab", "down", "enter")
        await app.see("Usage › web", "▸ paint the navbar")
        assert "mend the login" not in app.text
        await app.press("escape")
        await app.see("▸ web")
        await app.press("enter", "enter")
        assert (app.app.dialog, app.desk.shown.title) == (None, "paint the navbar")


async def test_it_follows_what_is_spent_and_loads_for_nothing_else(home, charts):
    async with charts(NARROW) as app:
        await app.see("Nothing was spent yet", "ctrl+n")
        claude(home, "fix", [EARLIER])
        await app.see("$0.90 in 30 days")
        native(app.desk.sessions.log, "own", NOW, cents=35)
        claude(home, "fix", [NOW])
        await app.see("$2.15 in 30 days", "zsx $0.35")
        loader = app.app.dialog._loader
        await app.until(lambda: not loader._stale.is_set())
        await app.press("tab", "p", "t")
        assert not loader._stale.is_set()


async def test_it_says_when_a_scan_is_under_way_or_the_period_is_empty(home, folders, project):
    claude(home, "old", [NOW - timedelta(60)], model="own:8b")
    async with running(folders, project, NARROW) as app:
        await app.press("escape", "u")
        await app.see("Nothing was spent in 30 days. p shows a longer period.")
        app.desk.sessions.queue.put(Scanning(12, 3000))
        await app.press("p")
        await app.see("Still reading transcripts (12 of 3,000)", '[models."own:8b"]')
        assert "1.1M tokens in 90 days" in app.text  # there is no cost to chart
        assert "$0" not in "".join(app.lines[1:])
        app.desk.sessions.queue.put(Scanning(0, 0))
        await app.lose("Still reading")


async def test_a_failure_to_load_is_shown(home, folders, project):
    async with running(folders, project, NARROW) as app:
        folders.config_file.write_text("model = [")
        await app.send("/charts")
        await app.see("Usage", "Correct")


async def test_every_chart_fits_any_size(home, folders, project):
    async with running(folders, project) as app:
        busy_weeks(home, app.desk.sessions.log, NOW, days=4)
        claude(home, "[b]odd\x1b[2J", ["1970-01-01T00:00Z", NOW], cwd="", model="[/]\n")
        await app.press("f5")
        await app.see("in 30 days")
        dialog = app.app.dialog
        for step in range(15):
            for width, height in ((1, 1), (9, 2), (18, 4), (38, 9), (59, 14), (78, 22), (138, 60)):
                rows = [line for side in dialog.rows(width, height) for line in side]
                assert len(rows) <= height
                assert width < 18 or max(width_of(line.segments) for line in rows) <= width
            dialog.do_next_tab()
            dialog.do_next_period()
            if step % 4 == 0:
                dialog.do_measure()


def spent(*amounts):
    rows = (
        Spending(0, "s", str(agent), "", "m", False, False, Spend(n), False)
        for agent, n in enumerate(amounts)
    )
    return Usage(rows)


@given(
    st.lists(st.lists(st.integers(0, 10**9), min_size=3, max_size=3), min_size=1, max_size=8),
    st.integers(8, 30),
)
def test_a_column_is_as_tall_as_the_axis_says(stacks, height):
    palette = Palette(load_theme("zsx-dark", Path("/nowhere")))
    look = Look(8 + len(stacks), palette, "tokens", fills_for("012", palette), str)
    parts = [Part("day", str(n), spent(*stack), "", "x") for n, stack in enumerate(stacks)]
    plot = column_chart(look, parts, height)[:-2][::-1]
    level, label = next(
        (n, line.segments[0].text) for n, line in enumerate(plot) if n and line.segments[0].text.strip()
    )
    a_row = float(label.strip().replace("k", "e3").replace("M", "e6").replace("B", "e9")) / level
    cells = [[(char, each.style) for each in line.segments[1:] for char in each.text] for line in plot]
    for stack, column in zip(stacks, zip(*cells, strict=True), strict=True):
        eighths = sum(8 if style.bgcolor else "▁▂▃▄▅▆▇█".find(char) + 1 for char, style in column)
        assert eighths == pytest.approx(sum(stack) / a_row * 8, abs=1)
        assert bool(eighths) == any(stack)


@pytest.mark.parametrize("no_color", [False, True])
def test_no_two_agents_look_alike_in_any_theme(folders, no_color):
    for name in theme_names(folders.themes):
        fills = fills_for("abcdefgh", Palette(load_theme(name, folders.themes), no_color))
        assert len(set(fills.values())) == 8


@given(st.sets(st.lists(st.sampled_from(["x", "y", "x-y", ""]), max_size=4).map("/".join)))
def test_no_two_projects_get_one_name(cwds):
    assert len(set(project_names(cwds).values())) == len(cwds)


PICTURES = {
    "days-wide": (WIDE, "", ["left"]),
    "days-narrow": (NARROW, "", []),
    "projects-wide": (WIDE, "", ["tab", "down"]),
    "sessions-narrow": (NARROW, "", ["shift+tab"]),
    "light-week-of-tokens": (WIDE, "zsx-light", ["P", "t"]),
    "no-color-weeks": (NARROW, "no-color", ["p"]),
    "tiny": ((40, 12), "", []),
}


@pytest.mark.parametrize("picture", PICTURES)
def test_picture(snap_compare, home, folders, monkeypatch, picture):
    size, theme, keys = PICTURES[picture]

    async def open_charts(pilot):
        driver = Driver(pilot.app, pilot)
        await driver.press("f5")
        await driver.see("in 30 days")
        await driver.press(*keys)

    with closing(Sessions(folders)) as sessions:
        if theme == "no-color":
            monkeypatch.setenv("NO_COLOR", "1")
        elif theme:
            folders.config_file.write_text(f'theme = "{theme}"')
        busy_weeks(home, sessions.log, NOW, days=32)
        desk = make_desk(sessions, Launch(Path("/code/api")))
        if picture.startswith("sessions"):
            desk.board.sessions |= {state.id: state for state in sessions.runtimes()}
        assert snap_compare(ZsxApp(desk), run_before=open_charts, terminal_size=size)
