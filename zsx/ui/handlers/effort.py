"""How hard the model thinks."""

from zsx.config.toml_files import suggestion
from zsx.core.commands import SetEffort
from zsx.core.errors import UsageError
from zsx.core.values import EFFORTS
from zsx.ui.handlers.base import HandlerBase


class EffortHandlers(HandlerBase):
    def why_not(self, action: str) -> str | None:
        is_like_model = action == "effort" and not self.desk.session.is_driven
        return super().why_not("model" if is_like_model else action)

    def do_effort(self, name: str = "") -> None:
        if not name:
            from zsx.ui.dialogs.effort import EffortPicker

            self.app.open_dialog(EffortPicker(self.app))
            return
        effort = next((effort for effort in EFFORTS if effort == name.lower()), None)
        if effort is None and name.lower() != "default":
            raise UsageError(f'There is no effort "{name}". {suggestion(name, [*EFFORTS, "default"])}')
        if self.desk.is_blank:
            self.desk.blank.effort = effort
        else:
            self.tell_worker(SetEffort(effort))
        self.desk.say(f"Effort: {effort or 'default'}")
