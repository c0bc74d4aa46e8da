"""A spoilt record costs at most itself: its session is still listed, counted, drawn, exported and imported."""

import json
import os
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

import msgspec
import pytest

from tests.fuzz.agents_files import FORMATS
from tests.fuzz.mutating import fuzzed, spoilt_lines
from tests.fuzz.test_layout import assert_fit
from tests.sources import claude_data, codex_data, opencode_data
from tests.sources.helpers import NoPrices, row_by_row, transcripts_of
from tests.sources.watched import listed
from tests.transfer.conftest import export, take_in, worked
from tests.ui.layout.test_blocks import PALETTE
from zsx.config.folders import Folders
from zsx.config.settings import Settings
from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.core.fold import fold
from zsx.core.masking import Masker
from zsx.sessions import views
from zsx.sessions.host import Sessions
from zsx.sources.reading import Reading
from zsx.sources.registry import Registry
from zsx.ui.transcript.entries import Look
from zsx.ui.transcript.messages import Fold

__all__ = ["worked"]


@contextmanager
def machine(tmp_path):
    with (
        tempfile.TemporaryDirectory(dir=tmp_path) as home,
        mock.patch.dict(os.environ, HOME=home),
        closing(Sessions(Folders.under(Path(home, "zsx")))) as sessions,
    ):
        yield Path(home), sessions


def show(state, records):
    assert json.dumps(views.detail(state, records), allow_nan=False)
    for event in (record.event for record in records):
        assert Masker().data(msgspec.to_builtins(event))
        if isinstance(event, ev.Message):
            assert_fit(Look(60, PALETTE).entry(event, Fold.FULL).lines, 60)


@pytest.mark.parametrize("save", FORMATS, ids=lambda save: save.__name__)
@fuzzed(10)
def test_a_spoilt_transcript_reads_the_same_from_any_bookmark(tmp_path, save, random):
    source = Registry(Settings()).agents[save.__name__.partition("_")[0]].source
    with tempfile.TemporaryDirectory(dir=tmp_path) as home:
        save(Path(home), random)
        (transcript,) = transcripts_of(source, home)
        try:
            records = [it for page in Reading(source, transcript, NoPrices()).pages(1 << 20) for it in page]
        except ValueError as error:
            assert "not a whole Gemini CLI session" in str(error)
            return
        assert transcript.whole or row_by_row(source, transcript) == records
        sums = Reading(source, transcript, NoPrices(), usage_only=True).sum_up()
    assert all(0 <= count < 2**60 for each in sums.spend.values() for count in msgspec.structs.astuple(each))
    for thread in {record.session for record in records}:
        own = [record for record in records if record.session == thread]
        show(fold(thread, own), own)


def use_all(sessions):
    assert all(each.spend.total >= 0 for each in sessions.spending())
    for state in sessions.runtimes():
        show(state, list(sessions.records(state)))
        for format in ("jsonl", "md"):
            assert export(sessions, state.id, format, Masker()).encode()


@pytest.mark.parametrize("save", FORMATS, ids=lambda save: save.__name__)
@fuzzed(3)
def test_a_spoilt_transcript_is_watched_and_imported(tmp_path, save, random):
    with machine(tmp_path) as (home, sessions):
        path = save(home, random)
        sessions.refresh()
        problems = sessions.watched.using_index(lambda index: [row.problem for row in index.files()])
        assert all("not a whole Gemini CLI session" in problem for problem in problems if problem)
        try:
            take_in(sessions, path, home)
        except UsageError as refusal:
            assert refusal.__cause__ is None or "not a whole Gemini CLI session" in str(refusal)
        use_all(sessions)


@pytest.fixture
def exported(rig, worked):
    return [json.loads(line) for line in export(rig.sessions, worked).split("\n")[:-1]]


@fuzzed(8)
def test_a_spoilt_export_is_imported_or_refused_whole(tmp_path, exported, random):
    with machine(tmp_path) as (home, sessions):
        try:
            take_in(sessions, b"\n".join(spoilt_lines(random, exported)), home)
        except UsageError:
            assert sessions.log.streams() == []
        use_all(sessions)


@pytest.mark.parametrize("parents", [[0], [1, 0], [1, 2, 0, 0]], ids=len)
def test_sessions_that_descend_from_each_other_make_one_family(tmp_path, parents):
    with machine(tmp_path) as (home, sessions):
        for own, parent in enumerate(parents):
            header = codex_data.header(f"t{own}", parent_thread_id=f"t{parent}", thread_source="subagent")
            path = codex_data.save(
                home, header, *codex_data.begin(f"Go {own}"), thread=f"{own:08}{codex_data.A[8:]}"
            )
            opencode_data.save(home, opencode_data.user(0, "Go"), id=f"ses_{own}", parent_id=f"ses_{parent}")
        sessions.refresh()
        assert [len(state.subagents) for state in sessions.runtimes()] == [len(parents) - 1] * 2
        take_in(sessions, path, home)
        use_all(sessions)


def test_a_number_that_the_index_cannot_hold_costs_one_record(folders):
    home, huge = Path.home(), 10**30
    spoilt = [codex_data.event("task_started", model_context_window=huge), codex_data.counted(huge)]
    codex_data.save(home, codex_data.header(codex_data.B), *codex_data.begin(), *spoilt, thread=codex_data.B)
    usage = claude_data.counts(cache_creation={"ephemeral_5m_input_tokens": -huge})
    claude_data.save(home, claude_data.typed("Go"), claude_data.answer("m", usage=usage))
    ran = opencode_data.tool("bash", 2, 3, {"command": "ls"}, output="x", metadata={"exit": huge})
    opencode_data.save(home, opencode_data.user(0, "Go"), opencode_data.reply(1, 4, ran))
    assert [state.prompts for state in listed(folders).values()] == [1, 1, 1]
