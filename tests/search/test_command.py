import json
import re

import pytest
from typer.testing import CliRunner

from tests.search.transcripts import Transcript
from zsx.cli.commands import app
from zsx.cli.searching import print_hits
from zsx.sessions.searching.asking import Scope


def test_a_hit_names_a_message_that_show_has(rig):
    transcript = Transcript("a").prompt("Tidy up").reply("Use [bold]rm -rf[/] with care")
    assert rig.zsx("usage") and not list(rig.folders.cache.glob("*/search.db"))
    out, _ = rig.zsx("search", "--", "-RF[/]", "with")
    assert out.splitlines()[0] == f"{transcript.id[:8]}  claude · api  Tidy up"
    assert out.splitlines()[1].endswith("reply    Use [bold]rm -rf[/] with care")
    (hit,) = rig.json("search", "RM -rf")
    assert hit["snippet"][slice(*hit["match"])] == "rm -rf" and hit["subagent"] is None
    messages = {message["seq"]: message for message in rig.json("show", hit["session"])["messages"]}
    assert (messages[hit["seq"]]["role"], messages[hit["seq"]]["text"]) == (hit["role"], hit["snippet"])


def test_filters_and_the_limit(rig, monkeypatch):
    api = Transcript("a", "/code/api").prompt("kiwi api")
    Transcript("a", "/code/api", "x1").prompt("kiwi below")
    Transcript("b", "/code/api-web/src").prompt("kiwi web")
    rig.turn("kiwi own", "Done.")
    monkeypatch.chdir(rig.project)

    def said(*options):
        result = CliRunner().invoke(app, ["search", "kiwi", "--json", *options], catch_exceptions=False)
        return [hit["snippet"].removeprefix("kiwi ") for hit in json.loads(result.stdout)]

    assert said("--agent", "zsx") == said("--project", ".") == ["own"]
    assert said("--agent", "claude", "--limit", "2") == ["web", "below"]
    assert said("--project", "/code/api") == said("--session", api.id[:6]) == ["below", "api"]
    assert said("--project", "src", "--project", "api") == ["web", "below", "api"]
    assert said("--agent", "codex") == []


def test_no_match_is_no_failure(rig):
    out, err = rig.zsx("search", "kiwi")
    assert out == "" and 'holds "kiwi"' in err


@pytest.mark.parametrize(
    ("arguments", "says"),
    [((" ",), "no text"), (("x" * 1001,), "limit of 1,000"), (("x", "--agent", "cluade"), "claude")],
    ids=["blank", "long", "agent"],
)
def test_a_wrong_call_says_why(rig, arguments, says):
    assert says in rig.zsx("search", *arguments, status=2)[1]


def test_a_session_has_one_heading_when_hits_interleave(folders, capsys):
    first, second = Transcript("a").prompt("kiwi 1"), Transcript("b").prompt("kiwi 2")
    first.reply("kiwi 3")
    print_hits("kiwi", Scope([], [], None), 50, False)
    out = capsys.readouterr().out
    marks = re.findall(rf"{first.id[:8]}|{second.id[:8]}|(?<=reply    kiwi )\d|(?<=prompt   kiwi )\d", out)
    assert marks == [first.id[:8], "3", "1", second.id[:8], "2"]
