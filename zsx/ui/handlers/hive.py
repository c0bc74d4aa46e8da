"""Asking a hive, and looking at its votes."""

from pathlib import Path

from zsx.config.hive import lineup
from zsx.core.commands import Prompt
from zsx.core.errands import HiveErrand, as_typed
from zsx.core.errors import UsageError
from zsx.core.values import Terms
from zsx.sessions.inputs import check_prompt
from zsx.ui.handlers.writing import WritingHandlers


class HiveHandlers(WritingHandlers):
    def do_hive(self, question: str = "") -> None:
        if not question:
            from zsx.ui.dialogs.hive import HiveView

            self.app.open_dialog(HiveView(self.app))
            return
        state, sessions, errand = self.desk.session, self.desk.sessions, HiveErrand()
        if state.is_watched:
            raise UsageError("zsx only watches this session. /fork it, and ask the hive there.")
        if not state.model:
            raise UsageError("No model is set. Pick one with /model, then ask the hive.")
        check_prompt(question)
        models = lineup(sessions.settings(Path(state.cwd)).hive, errand, state.model).models
        for model in dict.fromkeys((state.model, *models)):
            sessions.check_ready(state, model)
        self.app.composer.set_text(as_typed(question, errand))  # to be recalled, or given back
        self._submit(Prompt(question, Terms(errand=errand)))
