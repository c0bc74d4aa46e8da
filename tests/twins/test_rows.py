import pytest

from tests.sources.test_hook_signals import Hooks
from tests.support.claude_session import MODEL, ClaudeSession
from tests.twins.helpers import Driver, tick, twin_of
from tests.ui.driver import running
from zsx.core import events as ev
from zsx.core.errors import UsageError
from zsx.sessions.branches.timeline import Timeline
from zsx.sessions.twins.pairing import drivers_of
from zsx.sessions.workers.locks import try_lock


def tokens(row):
    return [row["usage"][side]["input"] + row["usage"][side]["output"] for side in ("main", "subagent")]


def spent(zsx, by, *more):
    return {row[by]: row["tokens"] for row in zsx("usage", "--by", by, *more, "--json")["rows"]}


def test_it_is_one_row_with_the_split_from_its_transcript(driver, zsx, project):
    (row,) = zsx("ls", "--all", "--json")
    assert (row["id"], row["kind"], row["model"], tokens(row)) == (driver.id, "acp", MODEL, [330, 110])
    assert "claude/acp" in zsx("ls")
    assert spent(zsx, "session") == {driver.id: 440}
    assert (spent(zsx, "agent"), spent(zsx, "project")) == ({"claude": 440}, {str(project): 440})
    status = zsx("status", "--json")
    assert (status["today"]["tokens"], status["unread"] + status["idle"]) == (440, 1)


def test_every_id_finds_it_and_its_subagent_leads_back(driver, zsx, sessions):
    shown = zsx("show", driver.id, "--json")
    assert (
        shown == zsx("show", driver.claude.id[:13], "--json") == zsx("show", twin_of(driver.claude), "--json")
    )
    (subagent,) = shown["subagents"]
    assert zsx("show", subagent["id"], "--json")["owner"] == driver.id
    assert drivers_of(sessions.log)["claude", driver.claude.id].id == driver.id


@pytest.mark.parametrize("cause", ["deleted", "not watched"])
def test_without_a_twin_its_own_word_counts(driver, zsx, folders, cause):
    assert spent(zsx, "agent") == {"claude": 440}
    if cause == "deleted":
        driver.claude.path.unlink()
        driver.claude.subagent("a1").path.unlink()
    else:
        folders.config.mkdir(exist_ok=True)
        folders.config_file.write_text("watch.enabled = false")
    assert [tokens(row) for row in zsx("ls", "--json")] == [[14, 0]]
    assert spent(zsx, "agent", "--agent", "claude") == {"claude": 14}
    assert zsx("show", driver.claude.id, "--json")["id"] == driver.id


def test_an_agent_under_a_name_from_the_config_has_its_twin_too(sessions, project, zsx):
    driver = Driver(sessions, project, agent="Work").turn("Hello")
    assert [(row["id"], tokens(row)) for row in zsx("ls", "--json")] == [(driver.id, [110, 0])]
    assert spent(zsx, "agent", "--agent", "work") == {"Work": 110}


def test_going_on_elsewhere_supersedes_it_until_it_goes_on_here(driver, zsx):
    twin = twin_of(driver.claude.turn("And the medlar?"))
    assert [row["id"] for row in zsx("ls", "--json")] == [twin]
    shown = zsx("show", driver.id, "--json")
    assert (shown["superseded_by"], tokens(shown), len(shown["messages"])) == (twin, [0, 0], 4)
    assert f"went on in session {twin[:8]}" in zsx("show", driver.id)
    assert {hit["session"] for hit in zsx("search", "quince", "--json")} == {twin}
    driver.turn("Back again")
    assert spent(zsx, "session") == {driver.id: 660}
    assert {hit["session"] for hit in zsx("search", "quince", "--json")} == {driver.id}


def test_search_finds_each_passage_once(driver, zsx):
    assert [hit["session"] for hit in zsx("search", "say quince", "--json")] == [driver.id]
    assert [hit["session"] for hit in zsx("search", "marmalade", "--json")] == [driver.id]


def test_removing_it_hides_the_twins_of_all_its_conversations(driver, zsx, project):
    driver.link(ClaudeSession(project)).turn("After a clear")
    assert "stays, hidden" in zsx("rm", driver.id, "--yes")
    assert (zsx("ls", "--json"), len(zsx("ls", "--all", "--json"))) == ([], 2)
    assert spent(zsx, "agent") == {"claude": 550}


def test_the_past_has_what_was_spent_by_then(driver, zsx, sessions):
    first, second = (record.seq for record in sessions.log.read(driver.id, only=[ev.TurnEnded]))
    timeline = Timeline(sessions, sessions.runtime(driver.id))
    timeline.extend(second)
    for seq, split, subagents in ((first - 3, [0, 0], 0), (first, [110, 0], 0), (second, [330, 110], 1)):
        shown, past = zsx("show", driver.id, "--at", seq, "--json"), timeline.state_at(seq)
        assert (tokens(shown), len(shown["subagents"])) == (split, subagents)
        assert ([past.usage.main.total, past.usage.subagent.total], len(past.subagents)) == (split, subagents)


def test_work_in_the_background_is_shown_and_is_nothing_to_recover(sessions, project, zsx):
    def start(claude):
        claude.call("c1", command="npm run dev", run_in_background=True).result("c1", backgroundTaskId="b7")
        claude.call("c2", "Agent", description="Look", prompt="Look", run_in_background=True)
        claude.result("c2", agentId="a1", status="async_launched").subagent("a1").prompt("Look").call("c3")

    driver = Driver(sessions, project).turn("Serve", during=start)
    head = sessions.logged_runtime(driver.id).seq
    with driver.claude.running("busy"):
        state = sessions.runtime(driver.id)
        assert (len(state.running_jobs), len(state.helpers), state.needs_worker) == (1, 1, False)
        assert [(job["id"], job["session"]) for job in zsx("jobs", "--json")] == [("b7", driver.id)]
        with pytest.raises(UsageError, match="belongs to Claude Code"):
            zsx("kill", "b7")
        with pytest.raises(UsageError, match="cannot stop a job or a subagent"):
            zsx("stop", state.helpers[0].id)
    state = sessions.runtime(driver.id)
    assert (state.running_jobs, state.helpers, state.seq) == ([], [], head)


def test_it_is_in_no_conflict_with_its_twin_but_its_subagents_edits_count(sessions, project, zsx):
    def edit(claude):
        driver.log(ev.ToolResult("e1", "Edit", "", path="a.py", diff="+b"))
        claude.edit(project / "a.py").subagent("a1").prompt("Edit").edit(project / "b.py").reply("Done.")

    driver = Driver(sessions, project, kind="pane").open_pane()
    driver.turn("Edit", during=edit)
    assert zsx("show", driver.id, "--json")["modified_files"] == ["a.py", str(project / "b.py")]
    assert [row["conflicts"] for row in zsx("ls", "--json")] == [[]]
    other = ClaudeSession(project).prompt("Edit too").edit(project / "b.py")
    assert [each["session"] for each in zsx("show", driver.id, "--json")["conflicts"]] == [twin_of(other)]


def test_a_hook_leaves_the_notice_and_the_request_to_the_worker(rig, heard, all_quiet, folders, project, zsx):
    driver = Driver(rig.sessions, project)
    lock = try_lock(folders, driver.id)
    driver.log(ev.TurnStarted(), ev.UserMessage("Migrate"))
    other, hooks = ClaudeSession(project), Hooks("claude", folders)
    with driver.claude.prompt("Migrate").call("c1", command="make").running("waiting"):
        assert zsx("inbox", "--json") == []
        with other.prompt("Build").call("c1", command="make").running("waiting"):
            for claude in (driver.claude, other):
                hooks.fire("Notification", session_id=claude.id, message="Claude needs your permission")
            heard.wait(1)
            all_quiet()
    lock.release()
    assert [notice["session"] for notice in heard.notices] == [twin_of(other)]


async def test_the_app_follows_the_twin_live_and_then_the_row_that_goes_on(driver, folders, project):
    async with running(folders, project, session=driver.id, watching=True) as app:
        board = app.desk.board
        await app.until(lambda: app.desk.session.usage.total.total == 440)
        driver.claude.reply("One more thing.")
        await app.until(lambda: board.spent_today(app.desk.now).total == 550)
        assert list(board.sessions) == [driver.id]
        (subagent,) = app.desk.session.subagents
        app.app.show(subagent)
        await app.see("marmalade")
        assert app.desk.way_back == driver.id
        app.app.show(driver.id)
        tick()
        twin = twin_of(driver.claude.turn("And the medlar?"))
        await app.see("And the medlar?")
        assert (list(board.sessions), app.desk.session.id) == ([twin], twin)
