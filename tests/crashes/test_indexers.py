"""The processes that index other agents' transcripts are killed, on an empty index and on an outdated one."""

import shutil
from contextlib import closing

import pytest

from tests.crashes.killing import OUTSIDE, Victim, batches, check_integrity, is_being_written
from tests.search.transcripts import search
from tests.support.claude_session import ClaudeSession
from tests.watching.helpers import in_full
from zsx.sessions.host import Sessions

MODULES = {"bulk indexer": "zsx.sessions.watching.bulk", "search indexer": "zsx.sessions.searching.indexing"}
WORDS = "kiwi", "mango", "output 7"


def converse(transcript, word, turns):
    for turn in range(turns):
        id = f"{word}{turn}"
        transcript.prompt(f"{word} {turn}").call(id, command="make").result(id, f"output {turn} " * 150)
        transcript.reply(f"Done with the {word}.")
    return transcript


def outdate(transcripts):
    """Files grow, go, are rewritten, and are copied by a fork."""
    gone, rewritten, *rest = transcripts
    gone.path.unlink()
    rewritten.path.write_bytes(b"")
    for transcript in (rewritten, *rest):
        converse(transcript, "mango", 2)
    converse(rest[0].subagent("helper"), "mango", 2)
    converse(ClaudeSession(at=rest[1].at).copy_of(rest[1]), "plum", 8)


def answers(folders, victim):
    with closing(Sessions(folders)) as sessions:
        if victim == "bulk indexer":
            return in_full(sessions)
        hits = (hit for word in WORDS for hit in search(sessions, word, 10_000))
        return [(hit.session.id, *hit[1:]) for hit in hits]


@pytest.mark.timeout(900)
@batches(*MODULES)
def test_a_kill_of_an_indexer(batch, folders, project, tmp_path):
    is_search = batch.victim == "search indexer"
    transcripts = [converse(ClaudeSession(at=1_750_000_000 + 1000 * n), "kiwi", 2) for n in range(26)]
    answers(folders, batch.victim)
    outdate(transcripts)
    with closing(Sessions(folders)) as sessions:
        if is_search:  # which reads what the other has indexed
            sessions.refresh()
    outdated = shutil.move(folders.cache, tmp_path / "outdated")
    fresh = answers(folders, batch.victim)
    (database,) = folders.cache.glob("*/search.db" if is_search else "*/sessions-*.db")
    assert len(fresh if is_search else fresh[0]) > len(transcripts)

    def look():
        if "failure" not in (said := victim.said()) and any(
            a == b for _, a, b in map(str.split, said.splitlines())
        ):
            return OUTSIDE
        return "writing to the index" if is_being_written(database) else "reading transcripts"

    spread_s = 0.1
    for _ in batch:
        shutil.rmtree(folders.cache)
        shutil.copytree(outdated, folders.cache)
        if batch.random.random() < 0.5:
            database.unlink()
        with Victim(project, *folders, module=MODULES[batch.victim], output=tmp_path / "output") as victim:
            phase = batch.strike(victim.pid, database.with_suffix(".db-wal").exists, spread_s, look)
        spread_s *= 0.7 if phase in (None, OUTSIDE) else 1.2  # towards the time that it takes here
        # Before zsx looks, as it would throw a damaged index away.
        check_integrity(*shutil.copytree(database.parent, tmp_path / "copy").glob("*.db"))
        shutil.rmtree(tmp_path / "copy")
        assert answers(folders, batch.victim) == fresh, "the index differs from a fresh parse"
