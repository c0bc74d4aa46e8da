"""The app with another machine's sessions, through real ssh and sshd."""

import threading

import pytest
import tomlkit

from tests.support.model_steps import Call, Say
from tests.ui.driver import running, write_config
from zsx.config.actions import COMMANDS
from zsx.core import events as ev
from zsx.sessions.clashes import find_clashes
from zsx.sessions.machines.machine import Machine
from zsx.store.log import now_ms
from zsx.ui.app import SettingsSaved


@pytest.fixture(autouse=True)
def never_waits(monkeypatch):
    call, offenders = Machine.call, []

    def checked(self, function, *arguments):
        thread = threading.current_thread()
        if thread is threading.main_thread() or thread.name.startswith("zsx-clerk"):
            offenders.append(function.__name__)
        return call(self, function, *arguments)

    monkeypatch.setattr(Machine, "call", checked)
    yield
    assert not offenders


def link(folders, there, table):
    write_config(
        folders, there.server, f"hosts.box.ssh_options = {tomlkit.item(table['ssh_options']).as_string()}"
    )


async def test_a_session_is_started_approved_and_followed_across_a_dropped_link(
    folders, project, sshd, there
):
    (there.project / "only-there.txt").write_text("old\n")
    there.script(
        Call("write", path="made.txt", content="made over there\n"),
        Say("Half a reply", hold=threading.Event()),
        "Second answer",
    )
    write_config(folders, there.server)
    async with running(folders, project) as ui:
        link(folders, there, sshd.table)  # its first host comes while it runs
        ui.app.post_message(SettingsSaved())
        await ui.send("/hosts")
        await ui.see("Machines", "0 sessions", " · 0 sessions")
        await ui.press("enter")
        await ui.send("project")
        await ui.see("on box · local/scripted", "box:project")
        await ui.press(*"@only")
        await ui.see("@only-there.txt")
        await ui.press("enter", "enter")
        await ui.see("1 needs you")

        sshd.cut()
        await ui.see("box offline", "box: offline since", "was waiting")
        assert "needs you" not in ui.text and not ui.desk.inbox()
        await ui.send("too soon")
        await ui.until(lambda: ui.draft == "too soon")
        await ui.see("Not sent: box is offline.")
        ui.app.composer.set_text("")
        sshd.restore()
        await ui.send("/hosts")
        await ui.press("enter")
        await ui.see("new session there")
        await ui.lose("trying box")
        await ui.press("escape")
        await ui.see("1 needs you")

        await ui.press("ctrl+t")
        await ui.see("This is on box.", "made over there")
        await ui.press("y")
        await ui.see("Half a reply")
        await ui.press("ctrl+c")
        await ui.idle()

        sshd.holds.add("up")
        await ui.send("once only")
        await ui.see("sending: once only")
        sshd.cut()
        sshd.restore()
        await ui.see("Second answer")
        session = ui.desk.session.id
        assert [it.text for it in there.events(ev.UserMessage, session)].count("once only") == 1

        await ui.press("f7")
        await ui.see("Changes", "made over there")
        await ui.press("escape")
        await ui.send("!echo job-$((6*7)) in $PWD")
        await ui.until(lambda: ui.desk.session.jobs)
        await ui.press("f6")
        await ui.until(lambda: ui.text.count("job-42") and "Loading" not in ui.text and "Jobs and" in ui.text)
        await ui.press("escape", "f5", "tab")
        await ui.see("box:project")
        await ui.press("escape")
        await ui.send("/rewind")
        await ui.see(f"zsx --host box rewind {session[:8]}")
        await ui.send("/rename Far away")
        await ui.see("Far away")
        await ui.press("ctrl+n")
        await ui.see("start a session in box:project")
        await ui.press("ctrl+n")
        await ui.lose("on box")
        await ui.press("f4")
        await ui.send("/delete")
        await ui.see("on box?")
        await ui.press("y")
        await ui.see("Deleted")
        assert not there.sessions.is_own(session)
    assert not list(project.iterdir())


async def test_old_messages_come_without_a_wait_or_a_jump_and_a_frozen_link_holds_nothing_up(
    folders, project, sshd, there
):
    session = there.start()
    there.sessions.log.append(session, [ev.UserMessage(f"note {number:03} end") for number in range(500)])
    link(folders, there, sshd.table)
    async with running(folders, project) as ui:
        await ui.see("box:project")
        await ui.press("f4")
        await ui.see("note 499")
        pager = ui.app.transcript.pager_of(ui.desk.shown)
        await ui.until(lambda: pager.before(400))  # a page ahead

        sshd.holds.add("down")
        await ui.press(*["pageup"] * 15)
        await ui.see("─ loading")
        transcript = [line[25:90] for line in ui.lines[6:28]]
        await ui.send("/rename Unanswered")
        await ui.see("Saving on box")
        sshd.cut()
        sshd.restore()
        await ui.until(
            lambda: "─ loading" not in ui.text and "offline" not in ui.text and "is back" not in ui.text
        )
        await ui.press("end")  # any key takes the error away
        assert [line[25:90] for line in ui.lines[6:28]] == transcript

        await ui.press("ctrl+home")
        await ui.see("note 000")
        await ui.press("ctrl+n", "ctrl+r", *"note 222")
        await ui.see("1 of 1 hit")
        await ui.press("enter")
        await ui.see("note 221", "note 222")

        sshd.holds.add("down")
        await ui.press("escape")
        for name, action in COMMANDS.items():
            if name not in ("quit", "demo", "new", "worktree"):
                ui.app.show(session)
                await ui.send(f"/{name}")
                ui.app.close_dialog()
                ui.app.enter("composer")
                assert ui.app.is_running, action
    assert not list(project.iterdir())


async def test_a_host_that_never_came_up_says_why(folders, project, sshd, there):
    sshd.cut()
    link(folders, there, sshd.table)
    async with running(folders, project) as ui:
        await ui.see("box offline", "box: not reached", "Cannot reach box", "asking")
        await ui.send("/new box:project")
        await ui.send("a task")
        await ui.until(lambda: ui.draft == "a task" and ui.desk.flash and ui.desk.flash.is_error)


def test_edits_clash_only_on_one_machine(rig):
    states = [rig.sessions.runtime(rig.start()) for _ in range(3)]
    for state, host in zip(states, (None, "box", "box"), strict=True):
        state.host, state.modified_files, state.turn_started_at = host, {"same.py": now_ms()}, 1
    assert set(find_clashes(states, now_ms())) == {state.id for state in states[1:]}
