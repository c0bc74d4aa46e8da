"""Text that is no valid Unicode, all the way from a file to the screen and to a model."""

import json
import os
import sys

import pytest

from tests.support.claude_session import ClaudeSession
from tests.support.model_steps import Call, Say
from tests.ui.terminal import Terminal

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="macOS refuses names that are not UTF-8")
STRAY = os.fsdecode(b"\xff")


@pytest.mark.prevents("invalid Unicode")
def test_half_an_emoji_in_a_transcript_with_a_stray_byte_in_its_path(rig):
    claude = ClaudeSession(rig.project).turn("kiwi HALF", "lime HALF")
    (folder := claude.path.parent.with_name(f"odd{STRAY}")).mkdir()
    data = claude.path.read_bytes().replace(b"HALF", rb"\ud83d")
    (folder / f"copy{STRAY}.jsonl").write_bytes(data + b"damage\n")
    claude.path.unlink()
    (row,) = rig.json("ls")
    assert (row["title"], row["usage"]["main"]["output"]) == ("kiwi \ufffd", 10)
    assert any("copy\ufffd.jsonl:3" in check["detail"] for check in rig.json("doctor")["checks"])
    assert [hit["snippet"] for hit in rig.json("search", "lime")] == ["lime \ufffd"]
    with Terminal(rig.project, "open", row["id"]) as terminal:
        terminal.see("lime \ufffd")
    rig.session = rig.json("fork", row["id"])["id"]
    assert rig.turn("go on", "Done.").outcome == "success"
    assert [text for _, text in rig.requests[0].messages][:2] == ["kiwi \ufffd", "lime \ufffd"]


@pytest.mark.prevents("invalid Unicode")
def test_json_marks_a_stray_byte_in_zsxs_own_folder(rig, tmp_path, monkeypatch):
    monkeypatch.setenv("ZSX_HOME", str(tmp_path / f"odd{STRAY}"))
    (log,) = (check for check in rig.json("doctor")["checks"] if check["name"] == "log")
    assert log["status"] == "ok" and "odd\ufffd/zsx.db" in log["detail"]


@pytest.mark.prevents("invalid Unicode")
def test_a_file_whose_name_has_a_stray_byte(rig):
    (rig.project / f"odd{STRAY}.txt").write_text("words")
    rig.script(Say(Call("glob", pattern="*"), Call("bash", command="ls; false")), "Finished.")
    rig.configure(mode="auto")
    with Terminal(rig.project) as terminal:
        terminal.see("local/scripted")
        terminal.type("list @od")
        terminal.see("odd\ufffd.txt")
        terminal.type(" them\r")
        terminal.see("Finished.")
    assert json.dumps(rig.requests[1].messages).count(r"odd\ufffd.txt") == 2
