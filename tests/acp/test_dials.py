import pytest

from tests.acp.helpers import end_worker, finished, said, start, turn
from tests.support.acp_agent import MODES, USAGE, ScriptedAgent, say, shell, update, wait_for
from tests.support.rig import until
from zsx.core import commands as cmd
from zsx.core.errors import UsageError


def settings(agent):
    """All that it was set to, in order, whichever way."""
    methods = {
        "session/set_mode": "modeId",
        "session/set_model": "modelId",
        "session/set_config_option": "value",
    }
    return [params[key] for method, key in methods.items() for params in agent.heard(method)]


@pytest.mark.parametrize("options", [False, True])
def test_mode_and_model_are_set_before_the_prompt_and_again_after_a_restart(rig, options):
    agent = ScriptedAgent(rig, options=options, loads="resume")
    start(rig, model="large")
    state = turn(rig, "one")
    assert sorted(settings(agent)) == ["careful", "large"]  # it starts in a mode that asks nothing
    assert [each.id for each in state.driven.modes] == list(MODES.values())
    assert ([each.name for each in state.driven.models], state.driven.mode) == (["Small", "Large"], "careful")

    for choice, mode, own in (
        (cmd.SetAgentMode("edits"), "edit", "edits"),
        (cmd.SetMode("plan"), "plan", "plan"),
    ):
        end_worker(rig)
        rig.sessions.send(rig.session, choice).wait()
        state = turn(rig, "more")
        assert (state.mode, state.driven.mode, state.model, own in settings(agent)) == (
            mode,
            own,
            "large",
            True,
        )
    assert settings(agent).count("large") == 3


def test_the_mode_changes_during_a_turn_from_either_side(rig):
    agent = ScriptedAgent(rig)
    agent.script("go", wait_for("go"), update("current_mode_update", currentModeId="edits"))
    start(rig)
    rig.send(cmd.Prompt("go"))
    until(agent.prompts)
    rig.send(cmd.SetMode("edit"), cmd.SetMode("auto"), cmd.SetMode("plan"))
    rig.wait(lambda state: (state.mode, state.driven.mode) == ("plan", "plan"))
    assert settings(agent)[-1] == "plan"
    (rig.project / "go").touch()
    state = finished(rig, 1)
    assert (state.mode, state.driven.mode) == ("edit", "edits")
    with pytest.raises(UsageError, match="It offers careful, edits"):
        rig.sessions.send(rig.session, cmd.SetAgentMode("other")).wait()
    end_worker(rig)
    rig.settle()
    rig.failures.clear()


def test_words_in_a_reply_cannot_change_the_mode(rig):
    agent = ScriptedAgent(rig)
    agent.script("one", say("[MODE_UPDATE] wild"))
    turn(rig, "one")
    assert (turn(rig, "two").mode, settings(agent)) == ("ask", ["careful", "careful"])
    assert said(rig) == ["one", "two", "Noted."]


def test_auto_says_yes_once_at_a_time_to_an_agent_without_such_a_mode(rig):
    agent = ScriptedAgent(rig, settings={"modes": {"ask": "careful"}})
    agent.script("go", shell("ls", asks=True))
    start(rig, "auto")
    state = turn(rig, "go")
    assert (state.mode, state.driven.mode, agent.heard()[0]["outcome"]["optionId"]) == (
        "auto",
        "careful",
        "yes",
    )


@pytest.mark.parametrize("mode", ["ask", "plan"])
def test_no_prompt_is_sent_where_the_mode_that_restrains_it_is_missing(rig, mode):
    agent = ScriptedAgent(rig, settings={"modes": {mode: "renamed"}})
    start(rig, mode)
    assert f"agents.fake.modes.{mode}" in turn(rig, "go").outcome_detail
    assert agent.prompts() == []


def test_a_model_or_an_effort_that_it_lacks_fails_once_and_names_those_it_has(rig):
    agent = ScriptedAgent(rig, options=True)
    start(rig, model="huge")
    assert "“huge”: Unknown model. It offers small, large." in turn(rig, "one").outcome_detail
    rig.send(cmd.SetEffort("max"))
    assert "It offers low, high." in turn(rig, "two").outcome_detail
    rig.send(cmd.SetEffort("high"))
    assert (turn(rig, "three").model, settings(agent)[-2:]) == ("small", ["high", "careful"])
    rig.send(cmd.SetEffort(None))
    turn(rig, "four")
    assert (agent.prompts(), settings(agent)[-1]) == (["one\n\ntwo\n\nthree", "four"], "low")


@pytest.mark.parametrize(
    ("name", "second", "expected"),
    [
        ("fake", USAGE, (200, 40, 100)),
        ("gemini", USAGE | {"thoughtTokens": 5}, (100, 45, 100)),
        ("vibe", {"inputTokens": 300, "outputTokens": 30, "cachedReadTokens": 120}, (180, 30, 120)),
    ],
)
def test_usage_is_counted_as_each_agent_means_it(rig, name, second, expected):
    agent = ScriptedAgent(rig, name)
    for prompt, dollars, usage in (("one", 1, USAGE), ("two", 1.5, second)):
        cost = update("usage_update", used=10, size=100, cost={"amount": dollars, "currency": "USD"})
        agent.script(prompt, cost, {"result": {"stopReason": "end_turn", "usage": usage}})
    start(rig, agent=name)
    turn(rig, "one")
    spent = turn(rig, "two").usage.total
    assert ((spent.input, spent.output, spent.cache_read), spent.cost_usd) == (expected, 1.5)
