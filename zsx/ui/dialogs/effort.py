"""The picker of how hard the model thinks."""

from zsx.ui.dialogs.picker import Choice, Picker

_MEANINGS = {
    "default": "as the config or the provider has it",
    "off": "no thinking, or the least allowed",
    "low": "quick and cheap",
    "medium": "for everyday work",
    "high": "for hard problems",
    "max": "slowest and dearest",
}


class EffortPicker(Picker):
    title = "Reasoning effort"
    width = 64

    def opened(self) -> None:
        self._in_use = self.desk.session.effort or "default"
        self.index = list(_MEANINGS).index(self._in_use)

    def choices(self) -> list[Choice]:
        return [
            Choice(
                f"{name} (in use)" if name == self._in_use else name, self.desk.doing("effort", name), meaning
            )
            for name, meaning in _MEANINGS.items()
        ]
