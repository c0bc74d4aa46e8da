import pytest

from tests.support.model_server import Call, Say
from tests.support.rig import WAIT_FOR_GO
from zsx.core import events as ev
from zsx.core.commands import NO_LONGER_OPEN, Answer, Interrupt, Prompt, RunShell, SetMode
from zsx.core.errors import UsageError

WRITE = Call("write", path="a.txt", content="new\n")


def test_an_approval_shows_the_change_holds_the_call_and_takes_the_first_answer(rig, project):
    rig.script(WRITE, "Done.")
    rig.start("go", mode="ask")
    request, state = rig.open_request(), rig.board.get(rig.session)
    assert (request.kind, request.tool, request.subject) == ("approval", "write", "a.txt")
    assert "+new" in request.diff and not (project / "a.txt").exists()
    assert (state.status, state.pending_tools[0].execution) == ("waiting", "deferred")
    rig.send(Answer("no such request", "deny"), Answer(request.id, "allow"), Answer(request.id, "deny"))
    assert (rig.settle().allowed, (project / "a.txt").read_text()) == ([], "new\n")
    assert [rig.failures.pop(), rig.failures.pop()] == [NO_LONGER_OPEN] * 2


def test_a_denial_gives_the_model_the_users_words(rig, project):
    rig.script(WRITE, "Understood.")
    rig.start("go", mode="ask")
    rig.send(Answer(rig.open_request().id, "deny", "use b.txt"))
    assert rig.settle().outcome == "success" and not (project / "a.txt").exists()
    assert "Denied by the user, who says: use b.txt" in rig.requests[1].last


def test_always_lasts_for_the_session_and_no_further(rig):
    rig.script(WRITE, "Done.")
    rig.start("go", mode="ask")
    request = rig.open_request()
    rig.send(Answer(request.id, "always"))
    assert rig.settle().allowed == list(request.always) != []
    assert rig.turn("again", WRITE, "Done.").outcome == "success"
    rig.script(Call("write", path="a.txt", content="other\n"))
    rig.start("go", mode="ask")
    assert rig.open_request().always == request.always


def test_an_interrupt_withdraws_the_request(rig):
    rig.script(WRITE)
    rig.start("go", mode="ask")
    rig.open_request()
    rig.send(Interrupt())
    assert (rig.settle().requests, rig.outputs()) == ([], ["Cancelled by the user before this call ran."])


@pytest.mark.parametrize(
    ("choice", "text", "heard"),
    [("reply", "Blue", "Blue"), ("deny", "", "declined"), ("deny", "ask Sam", "ask Sam")],
)
def test_a_question_waits_for_its_answer_in_any_mode(rig, choice, text, heard):
    rig.script(Call("ask", question="Which?", options=["Red", "Blue"]), "Done.")
    rig.start("go")
    request = rig.open_request()
    assert (request.kind, request.subject, request.options) == ("question", "Which?", ("Red", "Blue"))
    rig.send(Answer(request.id, choice, text))
    assert rig.settle().outcome == "success" and heard in rig.requests[1].last


@pytest.mark.parametrize(
    ("mode", "asked", "made"),
    [
        ("ask", ["write", "bash"], []),
        ("edit", ["bash"], ["a.txt"]),
        ("plan", [], []),
        ("auto", [], ["a.txt", "b"]),
    ],
)
def test_what_each_mode_asks_and_does(rig, project, mode, asked, made):
    rig.script(Say(Call("glob", pattern="*"), WRITE, Call("bash", command="touch b")), "Done.")
    rig.start("go", mode=mode)
    for tool in asked:
        rig.wait(lambda state, tool=tool: [item.request.tool for item in state.requests] == [tool])
        rig.send(Answer(rig.open_request().id, "deny"))
    assert rig.settle().outcome == "success" and not rig.events(ev.ToolResult)[0].is_error
    assert sorted(path.name for path in project.iterdir()) == made
    assert ("Plan mode is on" in rig.requests[0].text) == (mode == "plan")


def test_a_change_of_mode_holds_from_the_next_call_on(rig, project):
    rig.script(Say(Call("bash", command=WAIT_FOR_GO), WRITE), "Done.")
    rig.start("go")
    rig.wait(lambda state: state.pending_tools and state.pending_tools[0].started)
    rig.send(SetMode("plan"))
    rig.wait(lambda state: state.mode == "plan")
    (project / "go").touch()
    rig.settle()
    assert not (project / "a.txt").exists() and "Plan mode is on" in rig.requests[1].last
    rig.send(SetMode("edit"))
    rig.turn("now do it", WRITE, "Done.")
    assert (project / "a.txt").exists() and "Plan mode is off" in rig.requests[2].last


@pytest.mark.prevents("bypassed rule")
@pytest.mark.parametrize("mode", ["ask", "auto"])
def test_deny_rules_hold_for_subagents(rig, project, mode):
    rig.configure(permissions={"allow": ["bash(echo *)"], "deny": ["bash(touch *)"]})
    lines = ["echo a && touch m", "echo a; touch m", "echo a\ntouch m", "echo $(touch m)"]
    rig.script(Say(*(Call("bash", command=line) for line in lines)), "Report.", when="child")
    (child,) = rig.turn("go", Call("task", prompt="child"), "Done.", mode=mode).subagents
    assert ["bash(touch *)" in output for output in rig.outputs(child)] == [True] * 4
    assert not (project / "m").exists()


@pytest.mark.prevents("dropped request")
def test_a_child_and_a_grandchild_can_ask_together(rig, project):
    rig.script(Call("bash", command="touch child"), "Report.", when="one")
    rig.script(Call("task", prompt="three"), "Report.", when="two")
    rig.script(Call("bash", command="touch grandchild"), "Report.", when="three")
    rig.script(Say(Call("task", prompt="one"), Call("task", prompt="two")), "Done.")
    rig.start("go", mode="ask")
    state = rig.wait(lambda state: len(state.requests) == 2 and state)
    requests = {state.subagents[item.request.subagent].name: item.request for item in state.requests}
    rig.send(Answer(requests["three"].id, "allow"), Answer(requests["one"].id, "deny"))
    assert rig.settle().outcome == "success" and [path.name for path in project.iterdir()] == ["grandchild"]


@pytest.mark.prevents("damaged config")
def test_a_config_that_breaks_never_widens_permissions(rig, project, folders):
    rig.configure(permissions={"deny": ["edit(a.txt)", "read(.env)"]})
    (project / ".env").write_text("hunter2")
    rig.script(Say(Call("bash", command=WAIT_FOR_GO), WRITE), "Done.")
    rig.start("go")
    rig.wait(lambda state: state.pending_tools)
    folders.config_file.write_text("[permissions\n")
    rig.send(Prompt("see @.env"))
    (project / "go").touch()
    state = rig.settle()
    assert (
        rig.outcomes() == ["success", "failed"] and "config.toml: is not valid TOML" in state.outcome_detail
    )
    assert not (project / "a.txt").exists() and rig.events(ev.UserMessage)[1].attachments == ()
    with pytest.raises(UsageError, match="line 1"):  # while the user still holds the text
        rig.send(Prompt("once more"))


def test_provider_keys_reach_neither_tools_nor_the_log(rig, folders, monkeypatch):
    for name in ("LOCAL_KEY", "OPENAI_API_KEY", "LATER_KEY"):
        monkeypatch.setenv(name, f"made-up-{name}")
    rig.configure(providers={"later": {"base_url": "http://127.0.0.1:1", "api_key_env": "LATER_KEY"}})
    rig.use_key("LOCAL_KEY")
    rig.turn("go", Call("bash", command="env"), "Done.")
    rig.send(RunShell("env | grep -e KEY -e ZSX_SESSION"))
    rig.settle()
    assert rig.requests[0].headers["authorization"] == "Bearer made-up-LOCAL_KEY"
    assert f"ZSX_SESSION={rig.session}" in rig.outputs()[0] and rig.session in rig.notes("shell")[0]
    stored = rig.sessions.log.database.rows("SELECT body FROM events")
    assert b"made-up" not in b"".join(body for (body,) in stored)


def test_the_key_of_a_provider_that_is_added_while_the_worker_lives_is_hidden_too(rig, monkeypatch):
    monkeypatch.setenv("LOCAL_KEY", "made-up")
    rig.start()
    rig.send(RunShell(WAIT_FOR_GO))
    rig.wait(lambda state: state.running_jobs)
    rig.use_key("LOCAL_KEY")
    rig.script(Call("bash", command='echo "key: $LOCAL_KEY."'), "Done.")
    rig.send(Prompt("go"))
    rig.wait(lambda state: state.outcome)
    assert rig.outputs()[0].strip() == "key: ."
