"""Past each limit in docs/sizes.md, zsx refuses with the cause and goes on."""

import io
import json
import os
import socket
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.acp.helpers import turn
from tests.sources import claude_data, test_gemini, test_pi
from tests.sources.watched import listed
from tests.support.acp_agent import ScriptedAgent, call
from tests.support.model_server import Raw, RawCall, Say
from tests.support.model_streams import chat_chunk, sse
from tests.support.rig import on_every_protocol
from tests.transfer.conftest import export, take_in
from tests.transfer.test_import import crafted
from zsx.config.settings import load_settings
from zsx.config.themes import load_theme
from zsx.config.toml_files import ConfigError, parse
from zsx.core import events as ev
from zsx.core.errors import UsageError, ZsxError
from zsx.core.masking import Masker
from zsx.core.usage import Tokens
from zsx.core.values import ToolCall
from zsx.sessions.host import Sessions
from zsx.sessions.transfer import importing
from zsx.sessions.workflows import errand_of
from zsx.sources.hooks.agents import agents
from zsx.sources.hooks.installing import plan_install
from zsx.tools.repository import repository_id


def nested(levels):
    return json.loads('{"a":' * levels + "1" + "}" * levels)


def huge(path, start=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(2 << 30)


UNFIT = {
    "limit of 1 MB": huge,
    "is a pipe": os.mkfifo,
    "or device": lambda path: path.symlink_to("/dev/zero"),
    "is a directory": Path.mkdir,
    "levels": lambda path: path.write_text("a = " + "[" * 100_000),
    "limit is 100 levels": lambda path: path.write_text("a." * 400_000 + "a = 1"),
}


@pytest.mark.parametrize("cause", UNFIT)
def test_a_config_theme_or_workflow_that_is_unfit_is_refused(folders, project, cause):
    folders.themes.mkdir(parents=True)
    UNFIT[cause](path := folders.themes / "odd.toml")
    for read in (
        lambda: load_settings(path),
        lambda: load_theme("odd", folders.themes),
        lambda: parse(errand_of(folders, project, str(path), project).source, path),
    ):
        with pytest.raises(ConfigError, match=f"odd.toml: .*{cause}"):
            read()


def test_a_config_that_links_to_nothing_is_not_taken_for_empty(tmp_path):
    (path := tmp_path / "config.toml").symlink_to("moved/config.toml")
    with pytest.raises(ConfigError, match="link to a file that does not exist"):
        load_settings(path)


@pytest.mark.parametrize("make", UNFIT.values(), ids=UNFIT)
def test_an_agents_unfit_side_file_hides_no_session(folders, make):
    home = Path.home()
    claude_data.save(home, claude_data.typed("Go"))
    test_pi.saved(home, [test_pi.header("of pi"), *test_pi.linked(test_pi.user("Go"))])
    test_gemini.document(home, test_gemini.user(1, "Go"))
    for name in (
        ".pi/agent/settings.json",
        ".gemini/projects.json",
        ".gemini/tmp/app/.project_root",
        ".claude/sessions/1.json",
    ):
        (home / name).parent.mkdir(exist_ok=True)
        make(home / name)
    assert listed(folders).keys() == {claude_data.A, "of pi", "one"}


def test_a_transcript_that_is_read_whole_has_a_limit(folders, project):
    huge(path := project / "session.json", b'{\n"sessionId": "one", "projectHash": "h", "messages": [')
    with closing(Sessions(folders)) as sessions, pytest.raises(ZsxError, match="limit of 512 MB"):
        take_in(sessions, path, project)


class Endless(io.RawIOBase):
    def __init__(self, line):
        self._line, self.given = line, 0

    def read(self, size):
        self.given += size
        return (self._line * (size // len(self._line) + 1))[:size]


@pytest.mark.parametrize(
    ("line", "cause"),
    [('{"a": 1}\n', "no format"), (crafted()[:90] + "\n", "limit of 0.003 GB")],
    ids=["a", "b"],
)
def test_an_endless_pipe_is_not_imported_until_the_disk_is_full(folders, project, monkeypatch, line, cause):
    monkeypatch.setattr(importing, "_MOST_PIPED_GB", 0.003)
    with closing(Sessions(folders)) as sessions, pytest.raises(UsageError, match=cause):
        importing.import_file(sessions, pipe := Endless(line.encode()), project)
    assert pipe.given <= 4 << 20


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "latin-1"])
def test_a_piped_prompt_reads_as_an_attached_file_does(rig, project, encoding):
    (project / "a").write_bytes("café\r\nthé\rfin".encode(encoding))
    rig.script("Done.", "Done.")
    with (project / "a").open() as file:
        rig.zsx("run", "-", stdin=file)
    rig.adopt()
    rig.turn("@a")
    piped, attached = rig.events(ev.UserMessage)
    assert piped.text == attached.attachments[0].text == "café\nthé\nfin"


def test_the_user_hears_that_an_attached_file_was_cut(rig, project):
    (project / "a").write_text("x" * 100_001)
    (warning,) = rig.turn("@a", "Done.").warnings
    assert "@a was cut after 100,000 characters" in warning


def test_data_that_is_not_utf8_is_not_stored_as_other_text(rig):
    assert "not UTF-8" in rig.zsx("data", rig.start(), "key", b"caf\xe9", status=2)[1]


@on_every_protocol
def test_a_count_of_tokens_that_no_request_has_is_left_out(rig):
    state = rig.turn("go", Say("Done.", tokens=Tokens(10**30, 1)))
    assert state.outcome == "success" and sum(each.spend.total for each in rig.sessions.spending()) < 10**6


def test_a_models_arguments_and_events_nest_100_levels_at_most(rig):
    rig.configure(limits={"retries": 0})
    calls = [RawCall("glob", json.dumps(nested(levels)), f"c{levels}") for levels in (100, 101)]
    state = rig.turn("go", Say("", *calls), Raw(sse(chat_chunk("stop", reasoning_details=[nested(600)]))))
    assert [bool(each.malformed) for each in rig.events(ev.AssistantMessage)[0].tool_calls] == [False, True]
    assert "nested over 100 levels" in state.outcome_detail


def test_other_agents_deep_arguments_do_not_keep_a_session_from_being_exported(rig, project):
    ScriptedAgent(rig).script("go", call(kind="read", rawInput=nested(600)))
    turn(rig, "go")
    claude_data.save(Path.home(), claude_data.typed("Go"), claude_data.call("a", "Odd", a=nested(600)))
    deep = ev.AssistantMessage((ToolCall("a", "odd", nested(600)),))
    imported = take_in(rig.sessions, crafted(ev.UserMessage("Go"), deep), project)
    assert "nested too deeply" in imported.warnings[0]
    assert len([export(rig.sessions, state.id, masker=Masker()) for state in rig.sessions.runtimes()]) == 3


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: path.write_text("x" * 100_001), "was cut after 100,000 characters"),
        (huge, "is a binary file"),
        (os.mkfifo, "is a pipe"),
        (lambda path: path.symlink_to("/dev/zero"), "leads out of the repository"),
        (lambda path: path.symlink_to(path.name), "cannot be read"),
    ],
)
def test_the_user_hears_once_of_instructions_that_the_model_does_not_get(rig, project, make, words):
    make(project / "AGENTS.md")
    rig.turn("one", "Done.")
    assert rig.turn("two", "Done.").outcome == "success"
    (warning,) = rig.notes("warning")
    assert warning.startswith("AGENTS.md was") and words in warning


def test_an_agents_settings_nest_100_levels_at_most(folders):
    (agent := agents()["claude"]).file.parent.mkdir()
    agent.file.write_text(json.dumps(nested(101)))
    with pytest.raises(UsageError, match="nested over 100 levels"):
        plan_install(agent, folders)


def test_a_deny_rule_with_a_no_break_space_is_not_left_to_deny_nothing(tmp_path):
    (path := tmp_path / "config.toml").write_text('[permissions]\ndeny = ["bash(rm\xa0*)"]')
    with pytest.raises(ConfigError, match=r"rm<U\+00A0>\*.*invisible"):
        load_settings(path)


def test_an_endless_answer_of_a_server_over_http_is_cut_off(rig):
    def answer():
        with listener.accept()[0] as connection, suppress(OSError):
            connection.sendall(b"HTTP/1.0 200 OK\r\ncontent-type: application/json\r\n\r\n")
            for _ in range(100):
                connection.sendall(b" " * (1 << 20))

    listener = rig.defer(socket.create_server(("127.0.0.1", 0)))
    threading.Thread(target=answer, daemon=True).start()
    rig.configure(
        mcp={"toy": {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", "idle_timeout": 0}}
    )
    (warning,) = rig.turn("go", "Done.").warnings
    assert "sent over 32 MB at once" in warning


def test_a_pipe_that_is_named_like_a_checkouts_link_is_not_waited_for(project):
    os.mkfifo(project / ".git")
    assert repository_id(project) == str(project)
