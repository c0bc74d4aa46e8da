import json
import random
from contextlib import closing

import pytest

from tests.search.transcripts import Transcript, search, snippets
from tests.support.rig import until
from zsx.core import events as ev
from zsx.sessions.searching import indexing
from zsx.sessions.searching.finding import find
from zsx.sessions.searching.keeping import Keeper
from zsx.store.phrases import Phrase


@pytest.fixture
def index(sessions):
    with closing(indexing.text_index(sessions.watched)) as mending:
        yield mending.run(lambda index: index)


def found(sessions, index, text):
    return ["".join(hit.snippet) for hit in find(sessions, index, Phrase(text), 10_000)]


def test_only_what_is_new_is_read(sessions):
    transcript = Transcript("a").prompt("go").reply("early kiwi", *["filler " * 200] * 3500)
    assert snippets(sessions, "kiwi") == ["early kiwi"]
    with transcript.path.open("r+b") as file:  # a second reading would notice this
        file.seek(file.read().index(b"filler", 100_000))
        file.write(b"kiwi  ")
    transcript.reply("late kiwi")
    assert snippets(sessions, "kiwi") == ["late kiwi", "early kiwi"]


def test_the_newest_are_indexed_first_and_can_be_found_at_once(sessions, index, monkeypatch):
    monkeypatch.setattr(indexing, "_BATCH", 1)
    for name in "bca":
        Transcript(name).prompt(f"kiwi {name}")
    sessions.refresh()
    steps = []
    indexing.catch_up(sessions, index, lambda *count: steps.append((count, found(sessions, index, "kiwi"))))
    assert next(hits for _, hits in steps if hits) == ["kiwi a"]
    assert steps[-1] == ((3, 3), ["kiwi a", "kiwi c", "kiwi b"])


def test_a_rewritten_transcript_is_indexed_anew(sessions):
    transcript = Transcript("a").prompt("old kiwi").reply("more")
    assert snippets(sessions, "kiwi") == ["old kiwi"]
    transcript.path.unlink()
    transcript.prompt("new kiwi")
    assert snippets(sessions, "kiwi") == ["new kiwi"]


def test_deleted_sessions_leave_no_text_in_the_index(sessions, index):
    Transcript("kept").prompt("kiwi kept")
    theirs = Transcript("a").prompt("kiwi watchedsecret")
    sessions.log.append("own", [ev.SessionStarted("/", "m"), ev.UserMessage("kiwi ownsecret")])

    def on_disk():
        return b"".join(path.read_bytes() for path in index.path.parent.glob("search.db*"))

    assert len(search(sessions, "kiwi")) == 3 and b"watchedsecret" in on_disk() and b"ownsecret" in on_disk()
    sessions.remove("own")
    assert b"ownsecret" not in on_disk()
    theirs.path.unlink()
    assert snippets(sessions, "kiwi") == ["kiwi kept"] and b"secret" not in on_disk()
    assert index.rows("SELECT rowid FROM words WHERE words MATCH 'sec'") == []


def test_a_hidden_session_is_left_out_with_its_subagents_and_takes_no_place(sessions):
    Transcript("shown").prompt("kiwi shown")
    hidden = Transcript("a").prompt("kiwi hidden")
    Transcript("a", subagent="x1").prompt("kiwi below")
    assert len(search(sessions, "kiwi")) == 3
    sessions.remove(hidden.id)
    assert snippets(sessions, "kiwi", limit=1) == ["kiwi shown"]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE texts SET passages = x'00'",
        "UPDATE words_data SET block = x'ffffffffffffffff'",
        "UPDATE words_config SET v = 99",
        "DROP TABLE chunks",
        "UPDATE sqlite_master SET sql = 'CREATE ' || x'ff' WHERE name = 'texts'",
        0,
        4096,
    ],
)
def test_a_damaged_index_rebuilds_itself(sessions, index, damage):
    Transcript("a").prompt("kiwi")
    assert snippets(sessions, "kiwi") == ["kiwi"]
    if isinstance(damage, str):
        index.rows("PRAGMA writable_schema = ON")
        index.rows(damage)
    index.close()
    if isinstance(damage, int):
        whole = index.path.read_bytes()
        index.path.write_bytes(whole[:damage] + random.Random(1).randbytes(len(whole) - damage))
    assert snippets(sessions, "kiwi") == ["kiwi"]


def test_one_that_is_overtaken_adds_only_the_rest(sessions, index, monkeypatch):
    transcript = Transcript("a").prompt("kiwi 1")
    sessions.refresh()
    rival = indexing.backlog(sessions, index)
    transcript.reply("kiwi 2")
    sessions.refresh()
    add = index.add

    def overtaken(stretches):
        monkeypatch.setattr(index, "add", add)
        indexing.work_off(sessions, index, rival)
        add(stretches)

    monkeypatch.setattr(index, "add", overtaken)
    indexing.catch_up(sessions, index)
    assert found(sessions, index, "kiwi") == ["kiwi 2", "kiwi 1"]


def test_processes_can_index_at_once(rig):
    for n in range(60):
        Transcript(f"s{n}").prompt(f"kiwi {n}").reply(*["filler " * 100] * 20, f"kiwi {n} again")
    processes = [rig.spawn("search", "kiwi", "--json", "--limit", "999") for _ in range(3)]
    outputs = [process.communicate(timeout=60) for process in processes]
    assert outputs == [(outputs[0][0], "")] * 3
    said = [hit["snippet"] for hit in json.loads(outputs[0][0])]
    assert len(said) == len(set(said)) == 120


def test_a_keeper_leaves_much_work_to_a_process_and_mends_a_lost_index(sessions):
    Transcript("a").prompt("go").reply(*[f"kiwi {n}" for n in range(2500)])
    sessions.refresh()
    with closing(Keeper(sessions)) as keeper, closing(indexing.text_index(sessions.watched)) as mending:
        for _ in range(2):
            assert keeper.step() and keeper.progress == (0, 1)
            until(lambda: keeper.step() and keeper.progress is None)
            assert keeper.failure is None and not keeper.step()
            assert mending.run(lambda index: found(sessions, index, "kiwi 2499")) == ["kiwi 2499"]
            mending.discard()


def test_a_transcript_that_cannot_be_read_is_indexed_once_it_can(sessions, index):
    transcript = Transcript("a").prompt("kiwi")
    sessions.refresh()
    aside = transcript.path.rename(transcript.path.with_suffix(".aside"))
    indexing.catch_up(sessions, index)
    assert found(sessions, index, "kiwi") == []
    aside.rename(transcript.path)
    indexing.catch_up(sessions, index)
    assert found(sessions, index, "kiwi") == ["kiwi"]
