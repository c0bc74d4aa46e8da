import json
from contextlib import closing

import pytest

from tests.mcp.helpers import GIF, call, pids, toy
from tests.mcp.toy_server import over_http
from tests.support.model_server import Call, Say
from tests.support.rig import is_gone, on_every_protocol, until
from zsx.core import events as ev
from zsx.core.commands import Answer, Interrupt, Prompt


def mcp_tools(request):
    return [name for name in request.tools if name.startswith("mcp__")]


@on_every_protocol
def test_tools_reach_the_model_in_order_and_can_be_called(rig):
    rig.configure(mcp={"toy": toy("noisy"), "off": toy(enabled=False), "a": toy("modern", tools=["co*"])})
    rig.turn("go", call("count"), call("count"), call("count", "a"), "Done.")
    names = mcp_tools(rig.requests[0])
    assert names == sorted(names) and names[0] == "mcp__a__count" and len(names) == 9
    assert rig.outputs() == ["1", "2", "1"] and rig.notes("warning") == []
    assert all(map(is_gone, pids(rig.project)))
    assert "Welcome" in (rig.folders.job_output(rig.session) / "mcp-toy.log").read_text()


def test_an_image_reaches_the_model(rig):
    rig.configure(mcp={"toy": toy()})
    rig.turn("go", call("reply", content=[{"type": "image", "data": GIF, "mimeType": "image/gif"}]), "Done.")
    assert len(rig.requests[-1].images) == 1


def test_servers_start_side_by_side(rig):
    rig.configure(mcp={"one": toy("waits", start_timeout=10), "two": toy("waits", start_timeout=10)})
    rig.turn("go", "Done.")
    assert len(mcp_tools(rig.requests[0])) == 16


@pytest.mark.parametrize("generation", ["legacy", "modern"])
def test_a_tool_that_the_server_adds_comes_at_a_later_step(rig, generation):
    rig.configure(mcp={"toy": toy(generation)})
    rig.server.default = lambda asked: call("grown" if "mcp__toy__grown" in asked.tools else "count")
    rig.script(
        "Done.", when=lambda asked: any(each.name.endswith("grown") for each in rig.events(ev.ToolResult))
    )
    assert rig.turn("go", call("grow")).outcome == "success"


def test_only_subagents_that_can_edit_get_them(rig):
    rig.configure(mcp={"toy": toy()})
    rig.script(call("count"), "Report.", when="look")
    rig.script(call("count"), "Report.", when="work")
    tasks = Call("task", prompt="look", role="explore"), Call("task", prompt="work")
    rig.turn("go", *tasks, call("count"), "Done.")
    assert {each.first_prompt for each in rig.requests if mcp_tools(each)} == {"go", "work"}
    assert rig.outputs()[-1] == "2"


def test_a_call_asks_with_its_whole_arguments_and_always_covers_that_tool(rig):
    rig.configure(mcp={"toy": toy()}, permissions={"deny": ["mcp(toy/e*)"]})
    arguments = {"text": "x" * 5000, "deep": {"list": [1, None]}}
    rig.script(call("count", **arguments), call("count"), call("env"), call("grow"), "Done.")
    rig.start("go", mode="ask")
    request = rig.open_request()
    assert json.loads(request.subject) == arguments and request.always == ("mcp(toy/count)",)
    rig.send(Answer(request.id, "always"))
    second = rig.wait(lambda state: [each for each in state.requests if each.request != request])[0].request
    rig.send(Answer(second.id, "deny"))
    rig.settle()
    assert rig.outputs() == ["1", "2", "Denied. The rule mcp(toy/e*) denies toy/env.", "Denied by the user."]


def test_a_server_gets_the_variables_that_the_config_names_and_no_keys(rig, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "CLOUD_PASSWORD"):
        monkeypatch.setenv(name, f"value of {name}")
    rig.configure(mcp={"toy": toy(env={"SECRET": "<${OPENAI_API_KEY}>"})})
    rig.turn("go", call("env"), call("die"), "Done.")
    environment = json.loads(rig.outputs()[0])
    assert [value for value in environment.values() if "value of" in value] == ["<value of OPENAI_API_KEY>"]
    assert environment["ZSX_SESSION"] == rig.session
    log = (rig.folders.job_output(rig.session) / "mcp-toy.log").read_text()
    assert log == "out of cheese <${OPENAI_API_KEY}>\n" and log.strip() in rig.outputs()[1]


BROKEN = {
    "missing": ({"command": "no-such-program"}, 'there is no program "no-such-program"'),
    "unset": (toy(env={"A": "${NOT_SET}"}), "needs NOT_SET"),
    "nowhere": (toy(cwd="nowhere"), "is not a folder"),
    "exits": ({"command": "sh", "args": ["-c", "echo bad flag >&2; exit 3"]}, "exited with status 3"),
    "silent": ({"command": "sleep", "args": ["300"], "start_timeout": 0.2}, "did not answer within 0.2 s"),
    "flood": ({"command": "yes", "args": ["junk " * 100]}, "keeps printing what is not MCP"),
    "endless": ({"command": "cat", "args": ["/dev/zero"]}, "sent over 32 MB at once"),
}


def test_a_broken_server_costs_one_warning_and_not_the_turn(rig):
    rig.configure(mcp={"toy": toy()} | {name: server for name, (server, _) in BROKEN.items()})
    rig.turn("go", call("count"), call("anything", "exits"), "Done.")
    rig.turn("again", "Done.")
    assert rig.outcomes() == ["success", "success"]
    warnings = rig.notes("warning")
    assert len(warnings) == len(BROKEN)
    for warning, (name, (_, words)) in zip(warnings, sorted(BROKEN.items()), strict=True):
        assert f'"{name}"' in warning and words in warning
    assert rig.outputs()[0] == "1" and rig.outputs()[1].endswith("mcp-exits.log:\nbad flag")


def test_a_server_that_dies_or_sticks_costs_a_call_and_is_started_again(rig, monkeypatch):
    monkeypatch.setattr("zsx.tools.mcp.server._SIGN_OF_LIFE_S", 1)
    rig.configure(mcp={"toy": toy(call_timeout=0.7)})
    error = call("reply", code=-32602, message="No such city")
    steps = (call("count"), error, call("hang"), call("count"), call("die"), call("count"))
    assert rig.turn("go", *steps, call("wedge"), call("count"), "Done.").outcome == "success"
    _, refused, late, kept, dead, revived, _, unstuck = rig.outputs()
    assert "No such city" in refused and "did not answer within 0.7 s" in late and kept == "2"
    assert "exited with status 7" in dead and "out of cheese" in dead
    assert revived == unstuck and "started again" in revived and revived.endswith("\n1")
    assert len(pids(rig.project)) == 3 and all(map(is_gone, pids(rig.project)))


def test_an_interrupt_cancels_the_call_and_keeps_the_server(rig):
    rig.configure(mcp={"toy": toy(idle_timeout=60)})
    rig.script(call("count"), call("hang"), call("count"), "Done.")
    rig.start("go")
    until((rig.project / "called").exists)
    rig.send(Interrupt())
    until((rig.project / "cancelled").exists)
    rig.send(Prompt("on"))
    until(lambda: rig.outcomes() == ["cancelled", "success"])
    assert rig.outputs()[-1] == "2"


def test_an_interrupt_does_not_wait_for_a_server_that_hangs_at_its_start(rig):
    hangs = {"command": "sh", "args": ["-c", "echo $$ > pids; exec sleep 300"], "start_timeout": 300}
    rig.configure(mcp={"toy": hangs})
    rig.start("go")
    (pid,) = pids(rig.project)
    rig.send(Interrupt())
    assert rig.settle().outcome == "cancelled" and is_gone(pid)


def test_a_change_of_config_takes_effect_at_the_next_turn(rig):
    def turn(*steps):
        count = len(rig.outcomes())
        rig.script(Say(*steps), "Done.")
        rig.send(Prompt("go"))
        until(lambda: len(rig.outcomes()) > count)

    rig.configure(mcp={"toy": toy(idle_timeout=60), "old": toy(idle_timeout=60)})
    rig.start()
    turn(call("count"), call("count", "old"))
    rig.configure(mcp={"old": toy(enabled=False), "new": toy()})
    turn(call("count"), call("count", "new"), call("count", "old"))
    assert rig.outputs()[:4] == ["1", "1", "2", "1"] and "There is no tool" in rig.outputs()[4]
    assert sum(map(is_gone, pids(rig.project))) == 1


@pytest.fixture
def http(rig):
    server = over_http("sesame-42")
    rig.defer(closing(server.socket))
    yield server
    server.shutdown()


def test_over_http_with_a_secret_header_and_a_session_that_is_forgotten(rig, http, monkeypatch):
    monkeypatch.setenv("TOKEN", "sesame-42")
    url = f"http://127.0.0.1:{http.server_port}/mcp"
    good = {"url": url, "headers": {"Authorization": "Bearer ${TOKEN}"}, "idle_timeout": 0}
    monkeypatch.setenv(
        "HTTP_PROXY", rig.server.base_url("anthropic")
    )  # no spelling of this machine goes through it
    rig.configure(mcp={"toy": good, "stranger": {"url": url.replace("127.0.0.1", "0.0.0.0")}})
    rig.script(call("count"), call("count"))

    def forgetting(_):
        http.sessions.clear()
        rig.server.default = "Done."
        return call("count")

    rig.server.default = forgetting
    rig.turn("go")
    assert rig.outputs()[:2] == ["1", "2"] and rig.outputs()[2].endswith("it held.]\n1")
    (warning,) = rig.notes("warning")
    assert '"stranger" refused access (HTTP 401)' in warning


def test_an_http_server_that_goes_away_costs_a_call(rig, http):
    url = f"http://127.0.0.1:{http.server_port}/mcp"
    rig.configure(mcp={"toy": {"url": url, "headers": {"Authorization": "Bearer sesame-42"}}})

    def leaving(_):
        http.shutdown()
        http.server_close()
        rig.server.default = "Done."
        return Say(call("count"), call("count"))

    rig.server.default = leaving
    assert rig.turn("go").outcome == "success"
    assert "took effect is unknown" in rig.outputs()[0] and "cannot be reached" in rig.outputs()[1]
