"""What lies beside a transcript is not always a file."""

import os

import pytest

from tests.sources.helpers import write_rows
from zsx.sources.claude import ClaudeSource
from zsx.sources.codex import CodexSource


@pytest.mark.parametrize(
    ("source", "row"),
    [
        (ClaudeSource(), {"type": "assistant", "sessionId": "s"}),
        (CodexSource(), {"type": "session_meta", "payload": {"id": "s"}}),
    ],
)
def test_an_import_does_not_wait_for_a_pipe_in_the_same_folder(tmp_path, source, row):
    path = write_rows(tmp_path / "s.jsonl", [row])
    os.mkfifo(tmp_path / "agent-1.jsonl")
    assert [each.path for each in source.recognise(str(path), path.read_bytes())] == [str(path)]
