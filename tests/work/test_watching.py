"""What reading other agents' transcripts, searching them and the quick commands cost."""

import io
import random
import subprocess
import sys
import tracemalloc
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from tests.search.transcripts import Transcript, snippets
from tests.sources.helpers import write_rows
from tests.support.claude_session import ClaudeSession
from tests.watching.helpers import listed
from zsx.cli.usage import Query, report_usage
from zsx.providers.tariffs import Tariff
from zsx.sessions.host import Sessions
from zsx.sessions.watching.listing import Listing
from zsx.sources.claude.reader import ClaudeReader
from zsx.store.text_index import TextIndex

COMMON_WORDS = "the of and to in is that it for with as on be at by this had not"


def counting(owner, name):
    return mock.patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


def steps(count):
    """As Claude Code 2.1 logs them: the record of each request quotes the response before it."""
    shared = {"sessionId": "s", "isSidechain": False, "timestamp": "2026-03-01T10:00:00.123Z"}
    for number in range(count):
        usage = {"input_tokens": 10, "output_tokens": 5}
        message = {"id": f"m{number}", "role": "assistant", "model": "claude-sonnet-4-5", "usage": usage}
        yield from [shared | {"type": "assistant", "message": message}] * 2
        yield shared | {"type": "user", "message": {"role": "user", "content": "output " * 400}}
        yield {"type": "api-request-blob", "message": {"role": "assistant", "content": "ok"}}


def test_usual_responses_are_summed_and_priced_together(folders):
    write_rows(Path.home() / ".claude/projects/code/s.jsonl", steps(500))
    with (
        closing(Sessions(folders)) as sessions,
        counting(ClaudeReader, "feed") as fed,
        counting(Tariff, "ticks") as priced,
    ):
        (spent,) = sessions.spending()
    assert (spent.spend.calls, spent.spend.total, spent.spend.cost_usd) == (500, 7500, 0.0525)
    assert (fed.call_count, priced.call_count) == (1, 1)


@pytest.mark.prevents("archive read again")
def test_an_archive_is_read_in_little_memory_and_then_only_where_it_grows(folders, monkeypatch):
    for number in range(30):
        ClaudeSession().turn(f"small {number}")
    large = ClaudeSession().prompt("large")
    for number in range(24):
        large.call(f"c{number}", command="make").result(f"c{number}", "x" * 1_000_000)
    opened, real_open = [], open

    class Counted(io.FileIO):
        def readinto(self, buffer):
            opened.append((self.name, size := super().readinto(buffer)))
            return size

    def counting_open(path, mode="r", *arguments, **options):
        is_transcript = str(path).endswith(".jsonl") and mode == "rb"
        return (
            io.BufferedReader(Counted(path))
            if is_transcript
            else real_open(path, mode, *arguments, **options)
        )

    with closing(Sessions(folders)) as sessions:
        tracemalloc.start()
        sessions.runtimes()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 16_000_000
        monkeypatch.setattr("builtins.open", counting_open)
        assert sessions.runtimes() and sessions.spending() and opened == []
        large.prompt("one more")
        assert listed(sessions)[large.id].prompts == 2
    assert {name for name, _ in opened} == {str(large.path)} and sum(size for _, size in opened) < 1_000_000


def test_usage_by_session_lists_the_folders_once(folders, capsys):
    write_rows(Path.home() / ".claude/projects/code/s.jsonl", steps(1))
    with counting(Listing, "__init__") as listed:
        report_usage(Query("session", None, None, [], []), True, False)
    assert '"tokens": 15' in capsys.readouterr().out
    assert listed.call_count == 1


def test_a_rare_phrase_of_common_words_scans_little_text(folders):
    rng, words = random.Random(1), COMMON_WORDS.split()
    for name in range(30):
        Transcript(f"s{name}").prompt(" ".join(rng.choices(words, k=300)))
    Transcript("rare").prompt(phrase := "it had to be this and that")
    scanned, rows = [], TextIndex.rows

    def noting(index, query, parameters=()):
        found = rows(index, query, parameters)
        scanned.extend(found if "folded" in query else [])
        return found

    with closing(Sessions(folders)) as sessions, mock.patch.object(TextIndex, "rows", noting):
        assert snippets(sessions, phrase) == [phrase]
    assert 1 <= len(scanned) <= 3


@pytest.mark.parametrize("command", ["status", "inbox", "usage"])
def test_a_quick_command_with_a_line_to_read_imports_only_what_it_needs(folders, command):
    Transcript("a").prompt("go").reply("done")
    script = "import sys; from zsx.cli import main; main(); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", script, command, "--json"], capture_output=True, text=True, check=True
    )
    loaded = set(run.stdout.split())
    assert "zsx.sources.claude.reader" in loaded
    assert not loaded & {"typer", "pydantic", "rich", "asyncio", "shutil", "tempfile", "difflib", "html"}
