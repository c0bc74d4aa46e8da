import pytest

from tests.agent.test_subagents import held, statuses, tasks
from tests.support.model_server import Call, Fail
from zsx.config.settings import parse_settings
from zsx.config.toml_files import ConfigError
from zsx.core import events as ev
from zsx.core.commands import Answer, StopSubagent
from zsx.core.subagent_tree import subagent_tree

READING = {"read", "grep", "glob"}


def request_of(rig, prompt):
    return next(request for request in rig.requests if request.first_prompt == prompt)


def id_of(state, name):
    return next(each.id for each in state.subagents.values() if each.name == name)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[roles.docs]", "roles.docs.prompt is missing"),
        ('roles.explore.prompt = " "', "roles.explore.prompt is blank"),
        ('roles."My Role".prompt = "p"', "small letters"),
        ('roles.main.prompt = "p"', "another name"),
        ('roles.explore.tools = ["raed"]', '"raed" is no tool.*read'),
        ('roles.explore.model = "nobody/m"', "roles.explore.model.*unknown provider"),
        ('roles.explore.modle = "openai/m"', "modle"),
        ("limits.max_depth = 0", "max_depth"),
    ],
)
def test_a_bad_role_is_refused_by_name(tmp_path, text, words):
    with pytest.raises(ConfigError, match=words):
        parse_settings(text, tmp_path / "config.toml")


def test_roles_come_from_the_config_and_the_model_is_told_of_them(rig):
    docs = {"description": "Checks manuals.", "prompt": "Mind the commas."}
    rig.configure(roles={"docs": docs, "explore": {"model": "local/small"}})
    rig.server.default = "Report."
    rig.script(tasks("one", role="docs"), tasks("two", role="explore"), tasks("x", role="boss"), when="go")
    rig.turn("go")
    offered, one, two = str(rig.requests[0].body["tools"]), request_of(rig, "one"), request_of(rig, "two")
    assert "- docs: Checks manuals." in offered and "- arch-review: " in offered
    assert ("Mind the commas." in one.system, set(one.tools), one.model) == (True, READING, "scripted")
    assert ("read-only subagent" in two.system, set(two.tools), two.model) == (True, READING, "small")
    assert "Use one of: general, explore, review, test-gen, arch-review, docs." in rig.outputs()[-1]


def test_a_task_with_the_role_review_is_ordinary_work(rig):
    rig.configure(limits={"max_subagents": 1})
    release = held(rig, "red", "green")
    rig.script(tasks("red", "green", role="review", background=True), "Meanwhile.")
    rig.server.default = "Thanks."
    rig.start("go")
    state = rig.wait(lambda state: state.outcome and state)
    assert (state.status, statuses(state)) == ("working", {"red": "running", "green": "queued"})
    release.set()
    state = rig.settle()
    assert (set(statuses(state).values()), state.reviews.count) == ({"done"}, 0)


def test_a_child_has_no_tool_that_an_ancestor_lacks_and_keeps_its_model(rig, project):
    lead = {"prompt": "Lead.", "tools": ["read", "task"], "model": "local/small"}
    rig.configure(roles={"lead": lead}, limits={"max_depth": 3, "max_subagents": 1})
    rig.script(tasks("middle"), "Report.", when="outer")
    rig.script(tasks("inner"), "Report.", when="middle")
    rig.script(Call("write", path="a", content="x"), "Report.", when="inner")
    state = rig.turn("go", tasks("outer", role="lead"), "Done.")
    middle, inner = request_of(rig, "middle"), request_of(rig, "inner")
    assert (set(middle.tools), set(inner.tools), inner.model) == ({"read", "task"}, {"read"}, "small")
    assert [twig.lines for twig in subagent_tree(state.subagents.values())] == ["", "└ ", "  └ "]
    assert not (project / "a").exists()


@pytest.mark.prevents("bypassed rule")
@pytest.mark.parametrize(("mode", "deny"), [("auto", ["bash(touch *)"]), ("plan", [])])
def test_deny_rules_and_the_mode_hold_for_a_grandchild(rig, project, mode, deny):
    rig.configure(permissions={"allow": ["bash(echo *)"], "deny": deny})
    rig.script(tasks("inner"), "Report.", when="outer")
    rig.script(Call("bash", command="echo a && touch m"), "Report.", when="inner")
    state = rig.turn("go", tasks("outer"), "Done.", mode=mode)
    assert rig.outputs(id_of(state, "inner"))[0].startswith("Denied") and not (project / "m").exists()


def test_a_child_and_a_grandchild_ask_together_and_a_stopped_one_withdraws(rig, project):
    rig.script(tasks("inner"), "Report.", when="outer")
    for name in ("inner", "other", "third"):
        rig.script(Call("write", path=name, content="x"), "Report.", when=name)
    rig.script(tasks("outer", "other", "third"), "Done.")
    rig.start("go", mode="ask")
    state = rig.wait(lambda state: len(state.requests) == 3 and state)
    asked = {state.subagents[each.request.subagent].name: each.request.id for each in state.requests}
    rig.send(
        StopSubagent(id_of(state, "third")), Answer(asked["inner"], "allow"), Answer(asked["other"], "deny")
    )
    assert not rig.settle().requests
    assert [name for name in asked if (project / name).exists()] == ["inner"]


def test_stopping_one_stops_its_descendants_and_the_queue_moves_up_and_follows_the_cap(rig):
    def tree(state):
        return [f"{it.lines}{it.subagent.name} {it.status}" for it in subagent_tree(state.subagents.values())]

    rig.configure(limits={"max_subagents": 1})
    release = held(rig, "red", "green", "blue", "pink", "grey")
    rig.script(tasks("red", "green"), when="outer")
    rig.script(tasks("outer", "blue", "pink", "grey"), "Done.")
    rig.start("go")
    rig.server.wait_for_requests(3)
    nested = ["outer running", "├ red running", "└ green queued #1"]
    state = rig.caught_up()
    assert tree(state) == [*nested, "blue queued #1", "pink queued #2", "grey queued #3"]
    rig.send(StopSubagent(id_of(state, "blue")))
    rig.wait(lambda state: tree(state) == [*nested, "blue stopped", "pink queued #1", "grey queued #2"])
    rig.send(StopSubagent(id_of(state, "outer")))
    stopped = ["outer stopped", "├ red stopped", "└ green stopped", "blue stopped"]
    rig.wait(lambda state: tree(state) == [*stopped, "pink running", "grey queued #1"])
    rig.configure(limits={"max_subagents": 2})
    rig.wait(lambda state: tree(state) == [*stopped, "pink running", "grey running"])
    release.set()
    assert rig.settle().outcome == "success"
    assert not {"blue", "green"} & {request.first_prompt for request in rig.requests}


def test_a_role_keeps_its_model_through_a_retry_and_a_missing_key_fails_it_alone(rig):
    rig.configure(roles={"explore": {"model": "local/small"}, "review": {"model": "deepseek/chat"}})
    rig.script(Fail(429, headers={"retry-after": "0.05"}), "Report.", when="look")
    state = rig.turn("go", tasks("look", role="explore"), tasks("judge", role="review"), "Done.")
    assert [request.model for request in rig.requests if request.first_prompt == "look"] == ["small"] * 2
    assert not rig.events(ev.ModelChanged, id_of(state, "look"))
    assert (statuses(state), state.outcome) == ({"look": "done", "judge": "failed"}, "success")
    assert "DEEPSEEK_API_KEY is not set" in rig.outputs()[1]


@pytest.mark.prevents("dropped request")
def test_with_nobody_there_a_grandchilds_request_is_denied(rig, project):
    rig.script(tasks("inner"), "Report.", when="outer")
    rig.script(Call("write", path="a", content="x"), "Report.", when="inner")
    rig.script(tasks("outer"), "Done.")
    rig.zsx("run", "go", "--mode", "ask")
    assert "nobody is there" in rig.requests[3].last and not (project / "a").exists()
