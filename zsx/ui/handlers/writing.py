"""The composer's actions."""

import re
from copy import copy
from pathlib import Path

from zsx.config.actions import COMMANDS
from zsx.config.toml_files import suggestion
from zsx.core import commands as cmd
from zsx.core.errands import as_typed
from zsx.core.errors import UsageError, ZsxError
from zsx.core.text import one_line
from zsx.sessions.inputs import check_prompt, checked
from zsx.ui.agents import has_dead_pane, takes_command
from zsx.ui.composer.composer import draft_key
from zsx.ui.handlers.base import HandlerBase

# "/usr/bin/env fails" is a prompt, not a command.
_COMMAND = re.compile(r"/([\w-]+)(?:\s+(.*))?", re.DOTALL)
_ESCAPED = re.compile(r"//[\w-]")  # the agent's command, where zsx has one of that name


class WritingHandlers(HandlerBase):
    unstarted: tuple[str, str] | None = None  # the draft's key and text, until its new session is shown

    def drafts_on_their_way(self) -> list[tuple[str, str]]:
        return [self.unstarted] if self.unstarted else []

    def do_send(self) -> None:
        desk, composer = self.desk, self.app.composer
        if completion := composer.completion:
            chosen = composer.accept()
            if not chosen.action and chosen.text != completion.word:
                return
        text = composer.text.strip()
        state, command = desk.session, composer.text.startswith("/") and _COMMAND.fullmatch(text)
        if command and not takes_command(state, command[1]):
            self._run_command(command[1].lower(), command[2] or "")
        elif state.is_watched:
            if text:
                self.app.handlers.do_continue(sends=True)
        elif state.is_native and not (state.model or state.host):
            desk.perform("agent" if desk.is_blank and desk.agents_to_suggest else "model")
        elif composer.text.startswith("!") and text[1:].strip() and state.kind != "pane":
            if state.is_driven:
                name = desk.agent_label(state.agent)
                raise UsageError(f"{name} takes no !command from zsx. To send it as text, put a space first.")
            self._submit(cmd.RunShell(text[1:].strip()), title=one_line(text, 60))
        elif text:
            check_prompt(text)
            desk.sessions.check_ready(state)
            is_escaped = state.is_driven and _ESCAPED.match(composer.text)
            self._submit(cmd.Prompt(text[1:] if is_escaped else composer.text.strip("\n").rstrip()))
        elif state.queue:
            self.tell_worker(cmd.Steer())
        elif has_dead_pane(state):
            desk.perform("revive")

    def _submit(self, command: cmd.Command, title: str = "") -> None:
        """What cannot be delivered comes back into the draft."""
        command = checked(command)
        if self.desk.is_blank:
            self._start_session(command, title)
            return
        self.tell_worker(command)
        self._keep_copy(command)
        self.app.composer.sent()
        self.app.show(self.desk.session.id)
        self.app.transcript.go_bottom()

    def _keep_copy(self, command: cmd.Command) -> None:
        if isinstance(command, cmd.Prompt) and not (state := self.desk.session).host:
            text = as_typed(command.text, command.terms.errand)
            self.app.composer.outbox.keep(command.id, draft_key(state), text)

    def _start_session(self, command: cmd.Command, title: str) -> None:
        app, desk, blank = self.app, self.desk, copy(self.desk.blank)
        if self.unstarted:
            raise UsageError("The session is still being made. Send this in a moment.")
        key, text, agent_mode = draft_key(blank), app.composer.text, blank.driven.mode

        def create(cwd: Path) -> str:
            if not blank.worktree:
                return desk.sessions.create(cwd, blank.model, blank.mode, title, blank.agent)
            from zsx.sessions.worktrees.making import create_in_worktree

            return create_in_worktree(
                desk.sessions, cwd, blank.model, blank.mode, text, title, agent=blank.agent
            )

        def start() -> str:
            session = create(Path(blank.cwd))
            if blank.effort:
                desk.sessions.send(session, cmd.SetEffort(blank.effort))
            if agent_mode:
                desk.sessions.send(session, cmd.SetAgentMode(agent_mode))
            desk.sessions.send(session, command)
            self.unstarted = key, ""  # there is nothing left to give back
            return session

        def failed() -> None:
            self.unstarted = None
            app.composer.take_back(key, text)
            if isinstance(command, cmd.Prompt):
                app.composer.returned.add(command.id)

        def started(session: str) -> None:
            self.unstarted = None
            desk.blank_here.mode = desk.defaults.mode  # a wider mode was meant for this session alone
            desk.blank_here.driven.mode = ""
            if blank.worktree:
                desk.blank_here.worktree = None
            app.take_events()
            if desk.is_blank and draft_key(desk.blank) == key:
                app.composer.move_draft(key, session)
                app.show(session)

        self.unstarted = key, text
        self._keep_copy(command)
        app.composer.sent()
        doing = "Making the worktree" if blank.worktree else "Starting the session"
        app.clerk.do(start, started, doing, if_failed=failed)

    def _run_command(self, name: str, argument: str) -> None:
        if name not in COMMANDS:
            advice = suggestion(name, [*COMMANDS, *(each.id for each in self.desk.session.driven.commands)])
            raise UsageError(f"There is no command /{name}. {advice} To send it as text, put a space first.")
        composer, draft = self.app.composer, self.app.composer.text
        composer.set_text("")
        try:
            self.app.run_handler(COMMANDS[name].name, argument.strip() if COMMANDS[name].argument else "")
        except (ZsxError, OSError):
            if argument:
                composer.set_text(draft)
            raise

    def do_newline(self) -> None:
        self.app.composer.editor.type("\n")
        self.app.composer.update_completion()

    def do_recall_older(self) -> None:
        composer, queue = self.app.composer, self.desk.session.queue
        if composer.completion:
            composer.move_choice(-1)
        elif queue and not composer.text:
            self.do_edit_queued(queue[-1].id)
        elif composer.editor.on_first_line:
            composer.recall(1)
        else:
            composer.editor.action_cursor_up()

    def do_recall_newer(self) -> None:
        composer = self.app.composer
        if composer.completion:
            composer.move_choice(1)
        elif composer.editor.on_last_line:
            composer.recall(-1)
        else:
            composer.editor.action_cursor_down()

    def do_edit_queued(self, prompt_id: str) -> None:
        composer = self.app.composer
        for prompt in self.desk.session.queue:
            if prompt.id == prompt_id:
                self.tell_worker(cmd.Unqueue(prompt_id))
                text = as_typed(prompt.text, prompt.terms.errand)
                composer.set_text(f"{text}\n{composer.text}" if composer.text else text)

    def do_editor(self) -> None:
        from zsx.ui.composer.external_editor import edit_externally
        from zsx.ui.lending import terminal_lent

        with terminal_lent(self.app):
            self.app.composer.set_text(edit_externally(self.app.composer.text))
