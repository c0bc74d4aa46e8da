import threading
import time
from pathlib import Path

from tests.jobs.listening import listener, port_in
from tests.support.claude_session import ClaudeSession
from tests.support.model_steps import Call, Say
from tests.support.rig import WAIT_FOR_GO, is_gone
from tests.ui.driver import NARROW
from zsx.core.commands import RunShell
from zsx.ui import ports
from zsx.ui.dialogs import live_output


async def start_job(ui, command, title="other"):
    """In a session that is not the open one."""
    sessions, known = ui.desk.sessions, ui.desk.board.sessions
    session = sessions.create(ui.desk.launch.cwd, "local/mock", "auto", title)
    sessions.send(session, RunShell(command))
    await ui.until(lambda: session in known and known[session].jobs, "the job")
    return next(iter(known[session].jobs.values()))


def listed(ui):
    return [line.partition("project/")[2].split()[0] for line in ui.lines if " project/" in line]


def chosen(ui):
    return next((y, line) for y, line in enumerate(ui.lines) if "│ ▸ " in line and "project/" in line)


def spy(monkeypatch, module, name):
    """The threads on which the function is called."""
    threads, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda it: threads.append(threading.current_thread()) or real(it))
    return threads


async def test_another_sessions_job_is_followed_killed_and_visited(start, project):
    async with start(NARROW) as ui:
        await ui.press("f6")
        await ui.see("No job or subagent has run")
        job = await start_job(ui, f"{WAIT_FOR_GO}; echo [bold]$((6*7))[/]; {listener(project)}")
        await ui.see("1 running", "project/other", "No output yet.")
        (project / "go").touch()
        await ui.see("[bold]42[/]", f":{port_in(project)}")
        await ui.press("x")
        await ui.see("Kill “until")
        await ui.press("n")
        await ui.see("1 running")
        await ui.press("x", "y")
        await ui.see("stopped", "[bold]42[/]")
        assert is_gone(job.pid) and "listening" not in ui.text and "x kill" not in ui.text
        await ui.press("enter")
        assert (ui.app.dialog, ui.desk.shown.title) == (None, "other")


async def test_rows_keep_their_places_until_the_table_is_opened_again(start, project):
    async with start(NARROW) as ui:
        await start_job(ui, "sleep 60", "old")
        await start_job(ui, f"{WAIT_FOR_GO}; exit 3", "brief")
        ended = await start_job(ui, "true", "ended")
        await ui.until(lambda: not ended.running)
        await ui.press("f6", "down", "down")
        await ui.see("It printed nothing.")
        before = chosen(ui)
        assert listed(ui) == ["brief", "old", "ended"]
        (project / "go").touch()
        await start_job(ui, "sleep 61", "new")
        await ui.see("exit 3", "project/new")
        assert (listed(ui), chosen(ui)) == (["brief", "old", "ended", "new"], before)
        await ui.press("escape", "f6")
        await ui.until(lambda: listed(ui) == ["new", "old", "brief", "ended"])


async def test_a_log_is_read_only_when_it_changes_and_holds_still_when_scrolled(start, project, monkeypatch):
    reads = spy(monkeypatch, live_output, "log_tail")
    async with start(NARROW) as ui:
        job = await start_job(ui, f"seq -f line%g 500; {WAIT_FOR_GO}; seq -f more%g 500; sleep 60")
        await ui.press("f6")
        await ui.see("line499", "line500")
        reads.clear()
        for _ in range(5):
            ui.app.redraw()
        assert not reads
        await ui.press("pageup")
        await ui.see("line480")
        (project / "go").touch()
        await ui.until(lambda: "more500" in Path(job.output_path).read_text())
        await ui.see("more500")  # in its row
        assert "line480" in ui.text
        await ui.press("G")
        await ui.see("more499")


async def test_a_subagent_shows_its_work_and_cost_and_is_stopped_and_opened(start, server):
    steps = Call("glob", pattern="*.txt"), Say("Half **way** there", hold=threading.Event())
    server.script(*steps, when="Find it")
    server.script(Call("task", prompt="Find it", role="explore", background=True), "Started.")
    async with start() as ui:
        await ui.send("go")
        await ui.see("Started.")
        await ui.press("ctrl+n", "f6")
        await ui.see("glob *.txt", "Half way there", "writing")
        assert "$0.20" in chosen(ui)[1]
        await ui.press("x", "y")
        await ui.see(" stopped ")
        await ui.press("enter")
        assert ui.desk.shown.title == "Find it" and ui.desk.shown.owner


async def test_a_watched_sessions_work_is_shown_and_says_why_it_cannot_be_stopped(start, project):
    (log := project / "out.txt").write_text("compiled in 9 ms\n")
    claude = (
        ClaudeSession(project, at=time.time() - 60)
        .prompt("Serve")
        .call("c1", command="npm run dev", run_in_background=True)
    )
    claude.result("c1", backgroundTaskId="b7", backgroundOutputPath=str(log))
    claude.call("c2", "Agent", description="Find TODOs", prompt="Look")
    helper = claude.subagent("a1").prompt("Look for TODOs").call("s1", command="grep -r TODO")
    with claude.running():
        async with start(watching=True) as ui:
            await ui.press("f6")
            await ui.see("2 running", "› Look for TODOs", "● Bash grep -r TODO")
            helper.result("s1").call("s2", command="wc -l")
            await ui.see("✓ Bash grep -r TODO", "● Bash wc -l")
            await ui.press("down", "x")
            await ui.see("compiled in 9 ms", "belongs to Claude Code")


async def test_ports_are_looked_for_off_the_apps_thread_and_only_while_shown(start, project, monkeypatch):
    looks = spy(monkeypatch, ports, "listening_ports")
    async with start(NARROW) as ui:
        await ui.send(f"!{listener(project)}")
        await ui.see("jobs 1")
        words = f"listening on :{port_in(project)}"
        assert not looks
        await ui.pilot.resize_terminal(120, 36)
        await ui.see(f"│   {words}")
        await ui.press("f2")
        await ui.see(f"{words} · j")
        assert looks and threading.current_thread() not in looks
