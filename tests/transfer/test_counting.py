"""Each request counts once, however many sessions hold it."""

import shutil

from tests.support.model_steps import Say
from tests.transfer.conftest import CLAUDE_ID, export, take_in, watched_folder, write_claude
from zsx.core import events as ev
from zsx.core.masking import Masker
from zsx.core.usage import Tokens
from zsx.sessions.board import Board
from zsx.store.log import now_ms

IN_TRANSCRIPT = 440


def spent(sessions):
    found = {}
    for row in sessions.spending():
        found[row.session] = found.get(row.session, 0) + row.spend.total
    return found


def listed(states):
    return {state.id: state.usage.total.total for state in states if state.usage.total.total}


def test_a_native_original_keeps_its_tokens_and_the_copy_counts_only_its_own(rig, worked):
    before = spent(rig.sessions)
    rig.session = take_in(rig.sessions, export(rig.sessions, worked, masker=Masker()), rig.project).session
    assert spent(rig.sessions) == listed(rig.sessions.runtimes()) == before
    assert Board(rig.sessions).spent_today(now_ms()).total == before[worked]
    own = rig.turn("Go on", Say("Going on.")).usage.total.total
    assert own and spent(rig.sessions) == listed(rig.sessions.runtimes()) == before | {rig.session: own}


def test_a_subagent_that_is_exported_alone_still_counts_in_its_session(rig, worked):
    before, (subagent,) = spent(rig.sessions), rig.sessions.runtime(worked).subagents
    take_in(rig.sessions, export(rig.sessions, subagent), rig.project)
    assert spent(rig.sessions) == listed(rig.sessions.runtimes()) == before


def test_requests_that_were_logged_without_a_name_count_once_too(rig):
    usage = ev.UsageRecorded("m", Tokens(5, 2))
    rig.sessions.log.append(rig.start(), [ev.UserMessage("old"), usage, usage])
    take_in(rig.sessions, export(rig.sessions, rig.session), rig.project)
    assert spent(rig.sessions) == listed(rig.sessions.runtimes()) == {rig.session: 14}


def test_a_watched_original_keeps_its_tokens_even_after_the_index_is_lost(rig):
    path, sessions = write_claude(watched_folder()), rig.sessions
    original = sessions.find(CLAUDE_ID)
    for source in (path, path.read_bytes(), export(sessions, original)):
        assert take_in(sessions, source, rig.project).has_copies
    assert spent(sessions) == listed(sessions.runtimes()) == {original: IN_TRANSCRIPT}
    sessions.reopen_watched()
    shutil.rmtree(rig.folders.cache)
    assert spent(sessions) == {original: IN_TRANSCRIPT}


def test_a_file_from_elsewhere_counts_once_and_on_its_own_day(rig, tmp_path):
    first, _ = (take_in(rig.sessions, write_claude(tmp_path / name), rig.project).session for name in "ab")
    assert spent(rig.sessions) == listed(rig.sessions.runtimes()) == {first: IN_TRANSCRIPT}
    today = rig.sessions.runtime(first).started_at - 24 * 3600 * 1000
    assert rig.sessions.spending(today) == [] and Board(rig.sessions).spent_today(now_ms()).total == 0


def test_tokens_move_when_the_original_comes_later_or_goes(rig, tmp_path):
    sessions = rig.sessions
    first, second = (take_in(sessions, write_claude(tmp_path), rig.project).session for _ in range(2))
    write_claude(watched_folder())
    assert spent(sessions) == listed(sessions.runtimes()) == {sessions.find(CLAUDE_ID): IN_TRANSCRIPT}
    shutil.rmtree(watched_folder())
    assert spent(sessions) == listed(sessions.runtimes()) == {first: IN_TRANSCRIPT}
    sessions.remove(first)
    assert spent(sessions) == listed(sessions.runtimes()) == {second: IN_TRANSCRIPT}
