"""However a file came to be as it is, the index says what a fresh reading would."""

import os
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from tests.support.claude_session import ClaudeSession
from tests.watching.helpers import in_full, listed, read_afresh, texts
from zsx.sources.claude.reader import ClaudeReader
from zsx.sources.gemini import GeminiSource
from zsx.store.index import Index

LONG_AGO = 1_750_000_000


@pytest.mark.prevents("half-written line", "record split at a separator")
def test_a_half_written_line_waits_for_its_rest_at_every_byte(rig):
    claude = ClaudeSession().turn("first")
    said = "später \u2028 漢 \x85"
    for byte in claude.line("user", {"content": said}, promptSource="typed")[:-2]:
        claude.append(bytes([byte]))
        assert listed(rig.sessions)[claude.id].prompts == 1
    claude.append(b"}\n").reply("ok")
    assert texts(rig.sessions, listed(rig.sessions)[claude.id]) == ["first", "Done.", said, "ok"]
    assert "skipped" not in rig.zsx("doctor")[0]


@pytest.mark.prevents("half-written line")
def test_a_record_that_was_appended_to_one_torn_at_any_byte_survives(rig):
    line = ClaudeSession().line("user", {"content": 'torn {"é'}, promptSource="typed")
    writers = [ClaudeSession().turn("first").append(line[:end]) for end in range(1, len(line))]
    listed(rig.sessions)
    for claude in writers:
        claude.turn("second")
    found = listed(rig.sessions)
    *torn, whole = (texts(rig.sessions, found[claude.id]) for claude in writers)
    assert torn == [["first", "Done.", "second", "Done."]] * len(torn)
    assert whole == ["first", "Done.", 'torn {"é', "second", "Done."]  # it lacked only its newline


def test_doctor_names_the_file_and_line_of_what_was_skipped(rig):
    claude = (
        ClaudeSession().turn("first").append(b'\x00{"type": oops\n\n{"type":"hologram"}\n').turn("second")
    )
    assert listed(rig.sessions)[claude.id].prompts == 2
    claude.append(b"junk\n" * 30)
    out, _ = rig.zsx("doctor")
    assert f"{claude.path}:3: the line is not valid JSON" in out
    assert f'{claude.path}:5: a record of the unknown kind "hologram"' in out
    assert f"{claude.path}: 27 more, 32 in all" in out and f"1 session in {claude.root}" in out


@pytest.mark.prevents("archive read again")
def test_only_new_lines_are_read(rig, monkeypatch):
    claude, other = ClaudeSession(), ClaudeSession().turn("other")
    for number in range(300):
        claude.turn(f"prompt {number}", "word " * 400)
    listed(rig.sessions)
    fed, feed = [], ClaudeReader.feed
    monkeypatch.setattr(ClaudeReader, "feed", lambda self, row, out: fed.append(row) or feed(self, row, out))
    assert (listed(rig.sessions)[other.id].prompts, fed) == (1, [])
    claude.turn("one more")
    state = listed(rig.sessions)[claude.id]
    assert (state.prompts, len(set(fed))) == (301, 2)
    last = rig.sessions.messages_before(state.id, state.seq + 1, 2)
    assert [record.event.text for record in last] == ["one more", "Done."] and len(fed) < 200


def test_paging_either_way_gives_every_message_once(rig):
    claude = ClaudeSession()
    for number in range(200):
        claude.turn(f"prompt {number}", "word " * 500)
    state = listed(rig.sessions)[claude.id]
    forwards, backwards = [], []
    while page := rig.sessions.messages_after(state.id, forwards[-1].seq if forwards else 0, 37):
        forwards += page
    while page := rig.sessions.messages_before(state.id, backwards[0].seq if backwards else 1 << 40, 41):
        backwards[:0] = page
    assert forwards == backwards and [record.event.text for record in forwards] == texts(rig.sessions, state)
    assert len(forwards) == 400


@pytest.mark.parametrize("fork_is_seen_first", [False, True])
def test_a_forks_history_counts_in_the_original_for_as_long_as_that_exists(rig, fork_is_seen_first):
    original = ClaudeSession(at=LONG_AGO).turn("shared", output=7)
    fork = ClaudeSession(at=LONG_AGO + 500).copy_of(original).turn("in the fork", output=30)
    original.turn("goes on", output=1)
    if fork_is_seen_first:
        aside = original.path.rename(Path.home() / "aside")
        assert listed(rig.sessions)[fork.id].usage.main.output == 37
        aside.rename(original.path)
    states = listed(rig.sessions)
    assert [(states[each.id].usage.main.output, states[each.id].prompts) for each in (original, fork)] == [
        (8, 2),
        (30, 1),
    ]
    assert "shared" in texts(rig.sessions, states[fork.id])
    original.path.unlink()
    assert sum(row.spend.output for row in rig.sessions.spending()) == 37


@pytest.mark.prevents("stale index")
@pytest.mark.parametrize("seed", range(6))
def test_any_history_of_changes_ends_as_a_fresh_reading_does(rig, seed):
    rng, writers, at = random.Random(seed), [], LONG_AGO

    def rewrite(claude, change):
        lines = claude.path.read_bytes().splitlines(keepends=True)
        claude.path.write_bytes(b"".join(change(lines)))

    def move(claude):
        (folder := claude.root / "projects" / f"moved-{at}").mkdir()
        claude.path = claude.path.rename(folder / claude.path.name)

    def vanish(claude):
        claude.path.unlink()
        writers.remove(claude)

    changes = [
        *[lambda claude: claude.turn(f"at {at}", output=rng.randrange(1, 99))] * 3,
        lambda claude: claude.prompt("run").call(f"call-{at}", command="make"),
        lambda claude: claude.subagent(f"a{at}").turn("look"),
        lambda claude: writers.append(ClaudeSession(at=at).copy_of(claude).turn("forked")),
        lambda claude: rewrite(claude, lambda lines: lines[: rng.randrange(len(lines) + 1)]),
        lambda claude: rewrite(claude, lambda lines: [line.replace(b"Done", b"Gone") for line in lines]),
        lambda claude: claude.append(b"damage\n"),
        move,
        vanish,
    ]
    for _ in range(30):
        at += 100
        if not writers or rng.random() < 0.1:
            writers.append(ClaudeSession(at=at).turn("start"))
        claude = rng.choice(writers)
        claude.at = at
        rng.choice(changes)(claude)
        if claude in writers:
            os.utime(claude.path, (at, at))
        rng.choice([rig.sessions.runtimes, rig.sessions.spending, list])()
    assert in_full(rig.sessions) == read_afresh()


@pytest.mark.prevents("merged projects")
def test_folders_that_are_spelt_alike_stay_two_projects(rig):
    for cwd in ("/w/x-y", "/w/x/y"):
        ClaudeSession(cwd).turn("hello")
    assert sorted(row["cwd"] for row in rig.json("ls")) == ["/w/x-y", "/w/x/y"]
    assert sorted(line.split()[-2] for line in rig.zsx("ls")[0].splitlines()[1:]) == ["x-y", "y"]


@pytest.mark.parametrize("damage", ["header", "middle", "truncated", "table", "state", "folder"])
def test_a_damaged_index_rebuilds_itself(rig, damage):
    for number in range(20):
        ClaudeSession(at=LONG_AGO + number).turn(f"prompt {number}")
    before, path = rig.json("ls"), rig.sessions.watched.index_file
    data = path.read_bytes()
    if damage == "folder":
        shutil.rmtree(path.parent)
    elif sql := {"table": "DROP TABLE threads", "state": "UPDATE sessions SET state = x'c1'"}.get(damage):
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute(sql)
    else:
        rest = {"header": None, "middle": b"\xff" * (len(data) - 8192), "truncated": b""}[damage]
        path.write_bytes(b"junk" * 999 if rest is None else data[:8192] + rest)
    assert rig.json("ls") == before
    assert rig.json("show", before[0]["id"])["messages"][0]["text"] == "prompt 19"


def test_what_cannot_be_read_affects_nothing_else(rig):
    claude = ClaudeSession().turn("fine")
    (claude.path.parent / "circle.jsonl").symlink_to("circle.jsonl")
    (claude.path.parent / "up").symlink_to(claude.root)
    os.mkfifo(claude.path.parent / "pipe.jsonl")
    (database := Path.home() / ".local/share/opencode/opencode.db").parent.mkdir(parents=True)
    database.write_bytes(b"no database " * 500)
    assert [row["title"] for row in rig.json("ls")] == ["fine"]
    assert "Sessions may be missing or out of date: cannot read" in rig.zsx("usage", "--json")[1]
    out, _ = rig.zsx("doctor")
    assert f"{database}: " in out and "circle.jsonl: Too many levels" in out


def test_a_reply_that_was_appended_to_a_torn_row_counts_in_both_passes(rig):
    claude = ClaudeSession().turn("first")
    claude.append(claude.line("user", {"content": "lost"})[:-60]).reply("kept")
    spent = sum(row.spend.total for row in rig.sessions.spending())
    assert spent == listed(rig.sessions)[claude.id].usage.total.total == 220


def test_a_number_of_any_size_is_kept(rig):
    claude = ClaudeSession().prompt("pay").call("c1", "Send", wei=[2 * 10**19])
    with claude.running():
        assert rig.json("show", claude.id)["pending_tools"][0]["arguments"] == {"wei": [str(2 * 10**19)]}


def test_a_file_that_keeps_failing_is_not_worth_another_process(rig):
    (path := Path.home() / ".gemini/tmp/app/chats/session-1.json").parent.mkdir(parents=True)
    path.write_bytes(b"{")
    watched = rig.sessions.watched
    with mock.patch.object(GeminiSource, "rows", side_effect=PermissionError(13, "Permission denied")):
        watched.refresh()
        work = watched.using_index(lambda index: watched.backlog(index, None))
    assert (len(work.due), work.work) == (1, 0)


def test_a_file_that_another_process_indexes_during_a_listing_is_not_taken_for_gone(rig):
    files = Index.files

    def late(index, *arguments):
        if not (Path.home() / ".claude").exists():
            ClaudeSession().turn("new")
            rig.zsx("ls")
        return files(index, *arguments)

    with mock.patch.object(Index, "files", late):
        assert [state.title for state in rig.sessions.runtimes()] == ["new"]


def test_a_process_with_old_prices_does_not_spoil_the_new_index(rig):
    claude = ClaudeSession().turn("first")
    listed(rig.sessions)
    rig.configure(models={"claude-sonnet-4-5": {"input_price": 1000, "output_price": 1000}})
    rig.zsx("ls")
    claude.turn("second")
    listed(rig.sessions)
    assert rig.json("ls")[0]["usage"]["main"]["cost_usd"] == 0.22
    old = rig.sessions.watched.index_file
    rig.sessions.reopen_watched()
    rig.zsx("ls")
    assert not old.exists()


def test_several_processes_can_index_at_once(rig):
    for number in range(60):
        ClaudeSession(at=LONG_AGO + number).turn("one").turn("two")
    processes = [rig.spawn("ls", "--json") for _ in range(4)]
    results = {process.communicate(timeout=60) for process in processes}
    assert results == {rig.zsx("ls", "--json")} and in_full(rig.sessions) == read_afresh()
