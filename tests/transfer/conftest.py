import io
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.sources.helpers import write_rows
from tests.support.model_steps import Call, Say
from tests.support.rig import protocol, rig
from zsx.config.folders import Folders
from zsx.sessions import views
from zsx.sessions.host import Sessions
from zsx.sessions.transfer.exporting import exported
from zsx.sessions.transfer.importing import import_file

__all__ = ["protocol", "rig"]

SECRET = "sk-ant-api03-" + "q7Zp2Lm9Xw4Rt8Vb1Nc6Kd3Hs5Jf0Gy"
CLAUDE_ID = "0b6f6c1e-3a52-4f0e-9a55-6d1c1f6d7a10"


def export(sessions, session, format="jsonl", masker=None):
    return "".join(exported(sessions, session, format, masker))


def take_in(sessions, data, here, **options):
    source = data if isinstance(data, Path) else io.BytesIO(data.encode() if isinstance(data, str) else data)
    return import_file(sessions, source, here, **options)


def shown(sessions, session):
    state = sessions.runtime(session)
    return views.detail(state, sessions.records(state))


def said(sessions, session):
    return [{**message, "seq": 0} for message in shown(sessions, session)["messages"]]


@pytest.fixture
def elsewhere(tmp_path):
    """Gives the sessions of another machine, where no agent is watched."""
    with ExitStack() as stack:

        def machine(name="elsewhere"):
            folders = Folders.under(tmp_path / name)
            folders.config.mkdir()
            folders.config_file.write_text("[watch]\nenabled = false\n")
            return stack.enter_context(closing(Sessions(folders)))

        yield machine


@pytest.fixture
def worked(rig):
    """A native session with reasoning, an edit, and a subagent that edits too."""
    rig.turn(
        "Add a\u2028b\x85c",
        Say("On it.", Call("write", path="a.py", content="x = 1\n"), reasoning="Think first."),
        Say(Call("task", prompt="Write b")),
        Say(Call("write", path="b.py", content="y = 2\n")),
        Say("Wrote b."),
        Say("Both are there."),
    )
    return rig.session


def claude_rows(cwd="/far/away", agent=None):
    """It ends in the middle of a call."""

    def row(number, role, content, **message):
        return {
            "type": role,
            "sessionId": CLAUDE_ID,
            "uuid": f"{agent}{number}",
            "parentUuid": f"{agent}{number - 1}" if number else None,
            "isSidechain": bool(agent),
            **({"agentId": agent} if agent else {}),
            "cwd": cwd,
            "timestamp": f"2026-01-05T10:00:0{number}.000Z",
            "message": {"role": role, "content": content, **message},
        }

    def reply(number, *blocks):
        usage = {"input_tokens": 100, "output_tokens": 10}
        return row(
            number, "assistant", blocks, id=f"msg_{agent}{number}", model="claude-sonnet-4-5", usage=usage
        )

    def call(id):
        return {"type": "tool_use", "id": id, "name": "mcp__x.y", "input": {"q": "é"}}

    return [
        row(0, "user", f"Look, {agent or 'Claude'}"),
        reply(1, {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}, call("toolu:1")),
        row(2, "user", [{"type": "tool_result", "tool_use_id": "toolu:1", "content": "found"}]),
        reply(3, {"type": "text", "text": "Once more."}, call("toolu:2")),
    ]


def write_claude(folder, name=CLAUDE_ID, cwd="/far/away"):
    write_rows(folder / name / "subagents" / "agent-a1.jsonl", claude_rows(cwd, "a1"))
    return write_rows(folder / f"{name}.jsonl", claude_rows(cwd))


def watched_folder():
    return Path.home() / ".claude" / "projects" / "p"
