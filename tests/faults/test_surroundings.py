"""A clock that jumps, and files beside the log that are damaged, odd or rewritten."""

import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.claude_session import ClaudeSession
from tests.support.model_server import Fail
from tests.support.rig import until
from zsx.config.trust import trust_file
from zsx.core.errors import ZsxError
from zsx.sessions.notices.due import Moment
from zsx.sessions.searching.asking import Scope, search
from zsx.store.log import now_ms
from zsx.store.phrases import Phrase
from zsx.tools.repository import checkout_root

YEAR_S = 365 * 86400


@pytest.fixture
def clock(monkeypatch):
    """clock(s) sets the wall clock off by so much. The steady one goes on, as when NTP steps the time."""
    real = time.time_ns

    def set_off(seconds):
        monkeypatch.setattr(time, "time_ns", lambda: real() + seconds * 10**9)
        monkeypatch.setattr(time, "time", lambda: real() / 1e9 + seconds)

    return set_off


def test_a_retry_does_not_wait_for_a_clock_that_is_put_back(rig, clock):
    rig.script(Fail(500, headers={"retry-after": 1}), "Done.")
    rig.start("go")
    rig.wait(lambda state: state.retry or state.outcome)
    news_from = Moment()
    clock(-YEAR_S)
    assert rig.wait(lambda state: state.outcome) == "success" and news_from.at <= now_ms()
    assert min(rig.settle().turn_durations_ms) >= 0


def test_lessons_come_back_with_a_clock_that_was_ahead(rig, project, clock):
    book = rig.sessions.lessons(project)
    book.add("Kiwis are peeled before each commit.", "project")
    for offset, status in ((YEAR_S, "stale"), (0, "active")):
        clock(offset)
        book.mark_stale()
        assert [lesson.status for lesson in book.lessons()] == [status]


async def test_one_ctrl_c_does_not_quit_after_the_clock_is_put_back(start, clock):
    async with start() as ui:
        await ui.press("ctrl+c")
        clock(-YEAR_S)
        await ui.press("ctrl+c")
        await ui.see("again to quit")
        assert not ui.app._exit


def test_an_empty_git_folder_is_no_checkout(project):
    (project / ".git").mkdir()
    (inner := project / "inner").mkdir()
    assert checkout_root(inner) == inner


@pytest.mark.parametrize(
    "damage", ["texts SET folded = zeroblob(length(folded))", "joints SET bits = zeroblob(9)"]
)
def test_damage_that_sqlite_cannot_see_hides_nothing_from_a_search(rig, damage):
    rig.turn("the green kiwifruits are ripe", "Yes.")
    phrase = Phrase("green kiwifruits are")
    assert len(search(rig.sessions, phrase, 9, Scope())) == 1
    with closing(sqlite3.connect(rig.sessions.watched.cache / "search.db")) as sql, sql:
        sql.execute(f"UPDATE {damage}")
    assert len(search(rig.sessions, phrase, 9, Scope())) == 1


async def test_a_transcript_that_is_empty_for_a_moment_stays_open(start):
    claude = ClaudeSession().turn("watched prompt")
    async with start(watching=True) as ui:
        await ui.until(lambda: ui.desk.board.sessions)
        ui.app.show(id := next(iter(ui.desk.board.sessions)))
        content = claude.path.read_bytes()
        claude.path.write_bytes(b"")
        until(lambda: not ui.desk.sessions.watched.runtime(id))
        claude.path.write_bytes(content)
        claude.turn("after the rewrite")
        await ui.see("after the rewrite")
        assert ui.desk.shown.id == id


def test_damaged_records_are_named_and_left_as_they_are(rig, folders, project):
    garbled = b'{"digests": ["\xff"], "session": "\xff"}'
    for path in (paths := (folders.worktrees / "a.json", trust_file(folders, str(project)))):
        path.parent.mkdir()
        path.write_bytes(garbled)
    assert f"{paths[0]} cannot be read" in rig.zsx("worktree", "ls")[1]
    with pytest.raises(ZsxError, match=r"damaged\. Run `zsx trust --revoke`"):
        rig.start()
    assert {path.read_bytes() for path in paths} == {garbled}
