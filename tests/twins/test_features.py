"""What the commands that zsx had before do with a session that it drives."""

import pytest

from tests.reviews.helpers import REVIEW, TWO
from tests.support.acp_agent import ScriptedAgent, shell
from tests.support.rig import MODEL, until
from tests.twins.helpers import Driver, twin_of
from zsx.core import events as ev
from zsx.core.commands import Prompt
from zsx.core.driven import AgentModeChanged, AgentOffered, Offer
from zsx.core.errors import UsageError
from zsx.sessions.branches.comparing import compare


def total(zsx):
    return zsx("usage", "--json")["total"]["tokens"]


@pytest.mark.parametrize(
    ("arguments", "instead"),
    [
        ("rewind ID", "zsx fork"),
        ("compact ID", "/compact"),
        ("repair ID", "Send a prompt"),
        ("hive Why? --session ID", "zsx fork"),
        ("workflow any --session ID", "zsx fork"),
        ("send ID ls --shell", "Ask the agent"),
        ("send ID --effort high", "zsx attach"),
        ("send ID --mode plan", "zsx attach"),
        ("send ID --model other", "zsx attach"),
    ],
)
def test_what_needs_zsxs_own_agent_is_refused(sessions, project, zsx, arguments, instead):
    driver = Driver(sessions, project, kind="pane").turn("Hello")
    head = sessions.runtime(driver.id).seq
    with pytest.raises(UsageError, match=f"claude runs this session, so zsx cannot .*{instead}"):
        zsx(*arguments.replace("ID", driver.id).split())
    sessions.count_lessons(sessions.runtime(driver.id))
    assert sessions.runtime(driver.id).seq == head


def test_an_always_is_not_saved_as_a_rule(rig, zsx):
    ScriptedAgent(rig).script("Build", shell("make", asks=True))
    rig.session = rig.sessions.create(rig.project, "", "ask", agent="fake")
    rig.send(Prompt("Build"))
    rig.wait(lambda state: state.requests)
    with pytest.raises(UsageError, match="fake keeps its own rules"):
        zsx("answer", rig.session, "always", "--save")
    assert [each["answerable"] for each in zsx("inbox", "--json")] == [True]
    zsx("answer", rig.session, "always")
    assert zsx("wait", rig.session, "--json")["outcome"] == "success"


def test_the_json_has_its_pane_and_what_its_agent_offers(sessions, project, zsx):
    driver = Driver(sessions, project, kind="pane").open_pane()
    driver.log(AgentOffered(commands=(Offer("init", hint="a folder"),)), AgentModeChanged("plan"))
    shown = zsx("show", driver.id, "--json")
    assert {"backend": "tmux", "label": "work:1.0", "open": True}.items() <= shown["pane"].items()
    assert (shown["agent_mode"], shown["agent_modes"]) == ("plan", [])
    assert shown["agent_commands"] == [{"id": "init", "name": "", "description": "", "hint": "a folder"}]
    assert "in tmux work:1.0 · plan mode" in zsx("show", driver.id)
    driver.close_pane()
    assert [row["pane"]["open"] for row in zsx("ls", "--json")] == [False]


def test_a_fork_is_zsxs_own_and_counts_nothing_again(rig, driver, zsx):
    earlier = zsx("fork", driver.open_pane().close_pane().id, "--json")
    facts = [earlier[key] for key in ("kind", "agent", "native_id", "pane", "model", "parent")]
    assert (facts, total(zsx)) == (["native", "zsx", None, None, MODEL, driver.id], 440)
    assert [each["id"] for each in zsx("branches", twin_of(driver.claude), "--json")] == [
        driver.id,
        earlier["id"],
    ]
    assert len(zsx("search", "say quince", "--json")) == 1
    rig.script("Still here.")
    rig.session = earlier["id"]
    rig.send(Prompt("Go on"))
    until(lambda: rig.requests)
    assert rig.requests[0].first_prompt == "Say quince"


def test_an_import_of_its_export_counts_only_once_the_transcript_is_gone(rig, driver, zsx, project):
    zsx("export", driver.id, "--output", path := project / "it.jsonl")
    imported = zsx("import", path, "--json")
    assert (imported["kind"], imported["model"], total(zsx)) == ("native", MODEL, 440)
    zsx("rm", driver.id, "--yes")
    driver.claude.path.unlink()
    driver.claude.subagent("a1").path.unlink()
    usage = zsx("usage", "--json")["total"]
    assert (usage["tokens"], usage["subagent"]["input"]) == (440, 100)


def test_statistics_and_comparisons_give_each_turn_what_its_transcript_says(driver, sessions, project, zsx):
    turns = zsx("stats", driver.id, "--json")["turns"]
    assert [
        (turn["steps"], turn["usage"]["main"]["input"], turn["usage"]["subagent"]["input"]) for turn in turns
    ] == [
        (1, 100, 0),
        (2, 200, 100),
    ]
    other = Driver(sessions, project).turn("Say quince", "Quince.").turn("Rest")
    sides = compare(sessions, driver.id, other.id).sides
    assert [[turn.spend.total for turn in side.turns] for side in sides] == [[220], [110]]


def test_a_review_runs_apart_and_its_findings_are_a_prompt(rig, project, zsx):
    agent = ScriptedAgent(rig)
    (project / "a.py").write_text("start = 1\nstray = 2\n")
    rig.session = session = rig.sessions.create(project, "", "ask", agent="fake")
    diff = "--- /dev/null\n+++ b/a.py\n@@ -0,0 +1,2 @@\n+start = 1\n+stray = 2\n"
    rig.sessions.log.append(
        session, [ev.ToolResult("e1", "Write", "", path=str(project / "a.py"), diff=diff)]
    )
    rig.script(TWO, when=REVIEW)
    review = rig.json("review", session)
    assert (len(review["findings"]), review["counted_in"] != session) == (2, True)
    assert {each["state"] for each in zsx("findings", session, "--send", "--json")} == {"sent"}
    assert "Off by one." in until(agent.prompts)[0]
    assert zsx("show", session, "--json")["reviews"]["count"] == 1
