"""The short cut for summing usage must give what the full reading gives. `read` compares them."""

import random
from unittest import mock

import pytest

from tests.sources.helpers import read, write_rows
from zsx.sources.claude import ClaudeSource
from zsx.sources.scribe import Scribe
from zsx.sources.source import Transcript

ODDITIES = [
    lambda row: row["message"].update(model="claude-haiku-4-5"),
    lambda row: row["message"].update(model="<synthetic>"),
    lambda row: row["message"].update(stop_reason=None),
    lambda row: row["message"].update(id="m1"),
    lambda row: row["message"].pop("id"),
    lambda row: row["message"].pop("usage"),
    lambda row: row["message"].update(usage={}),
    lambda row: row["message"].update(usage={"output_tokens": 9000}),
    lambda row: row["message"].update(usage={"output_tokens": -1}),
    lambda row: row.update(isSidechain=True, agentId="helper"),
    lambda row: row.update(requestSessionId="s"),
    lambda row: row.update(type="api-request-blob"),
    lambda row: row.update(type="progress", isSidechain=True),
    lambda row: row["message"].update(id=""),
    lambda row: row.update(timestamp="2026-03-01T09:00:00"),
]


def rows_of(rng, oddness):
    for number in range(60):
        shared = {"sessionId": "s", "isSidechain": False, "timestamp": f"2026-03-01T10:{number:02}:00.123Z"}
        yield shared | {"type": "user", "message": {"role": "user", "content": 'an "assistant"'}}
        usage = {"input_tokens": rng.randrange(99), "output_tokens": 1 + rng.randrange(99)}
        for _ in range(rng.randint(1, 3)):
            message = {"id": f"m{number}", "model": "claude-sonnet-4-5", "content": "ok", "usage": usage}
            row = shared | {"type": "assistant", "message": message}
            if rng.random() < oddness:
                rng.choice(ODDITIES)(row)
            yield row


@pytest.mark.prevents("Claude Code's tokens summed wrongly")
@pytest.mark.parametrize("seed", range(30))
def test_odd_rows_among_usual_ones(tmp_path, seed):
    path = write_rows(tmp_path / "s.jsonl", rows_of(random.Random(seed), seed / 200))
    with mock.patch.object(Scribe, "count", autospec=True, side_effect=Scribe.count) as count:
        read(ClaudeSource(), Transcript.of_file(str(path)))
    assert count.called
