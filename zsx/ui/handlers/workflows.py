"""Running a workflow, and looking at its steps."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from zsx.core.commands import Prompt
from zsx.core.errands import WorkflowErrand
from zsx.core.errors import UsageError
from zsx.core.text import one_line
from zsx.core.values import Terms
from zsx.ui.handlers.writing import WritingHandlers


class WorkflowHandlers(WritingHandlers):
    def do_workflow(self, argument: str = "") -> None:
        from zsx.sessions import workflows
        from zsx.ui.dialogs.workflow import WorkflowPicker

        app, state, sessions = self.app, self.desk.session, self.desk.sessions
        if state.is_watched:
            raise UsageError("zsx only watches this session. /fork it, and run the workflow there.")
        if not state.model:
            raise UsageError("No model is set. Pick one with /model, then run the workflow.")
        sessions.check_ready(state)
        cwd = Path(state.cwd)
        if not argument:
            found = [(each, each.read()) for each in workflows.listed(sessions.folders, cwd)]
            app.open_dialog(WorkflowPicker(app, found))
        elif argument == "--resume":
            if any(isinstance(prompt.terms.errand, WorkflowErrand) for prompt in state.queue):
                raise UsageError("A workflow is queued already. Send it, or take it out of the queue.")
            self._send_workflow(workflows.RESUMING_TEXT, workflows.resumed(sessions, state))
        else:
            word, words = workflows.first_word(argument)
            self._start_workflow(word, workflows.errand_of(sessions.folders, cwd, word, cwd), words)

    def _start_workflow(self, word: str, errand: WorkflowErrand, words: str = "") -> None:
        from zsx.agent.workflows.checking import checked
        from zsx.sessions import workflows
        from zsx.ui.dialogs.questions import AskText, Confirm

        app, desk, state = self.app, self.desk, self.desk.session
        settings = desk.sessions.settings(cwd := Path(state.cwd))
        workflow = checked(errand, settings)
        errand = replace(errand, inputs=errand.inputs | workflow.inputs_in(words))
        if name := next(iter(workflow.missing(errand.inputs)), None):

            def answered(value: str) -> None:
                self._start_workflow(word, replace(errand, inputs=errand.inputs | {name: value}))

            about = one_line(workflow.inputs[name].description)
            app.open_dialog(AskText(app, f"{errand.name}: {name}", answered, about=about))
            return
        workflow.with_defaults(errand.inputs)
        workflows.require_keys(workflow, settings)

        def send(errand: WorkflowErrand) -> None:
            if (desk.session.id, desk.session.cwd) != (state.id, str(cwd)):
                raise UsageError("The workflow was not started, as you went to another session.")
            self._send_workflow(workflows.prompt_text(errand, word), errand)

        in_worktree = desk.is_blank and state.worktree is not None
        prepare = partial(workflows.with_diff, errand, workflow, settings, cwd, in_worktree)
        start = partial(app.clerk.do, prepare, send, "Reading the changes")
        if warning := workflows.provider_warning(desk.sessions.folders, cwd, errand, state.model):
            app.open_dialog(Confirm(app, "Another provider", f"{warning} Run it?", "run", start))
        else:
            start()

    def _send_workflow(self, text: str, errand: WorkflowErrand) -> None:
        composer, draft = self.app.composer, self.app.composer.text
        composer.set_text(text)  # to be recalled, or given back
        try:
            self._submit(Prompt(text, Terms(errand=errand)))
        finally:
            composer.set_text(draft)

    def do_steps(self, step: str = "") -> None:
        from zsx.ui.dialogs.workflow import Steps

        if (run := self.desk.session.workflow) is None:
            raise UsageError("This session has run no workflow. /workflow starts one.")
        self.app.open_dialog(Steps(self.app, run, step))
