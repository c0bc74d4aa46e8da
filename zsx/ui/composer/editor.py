"""A text field that is handed its keys by the app, in the order that they were typed."""

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.widgets import TextArea

from zsx.core.text import terminal_safe

_EDITING_KEYS = {
    key: binding.action
    for binding in Binding.make_bindings(TextArea.BINDINGS)
    for key in binding.key.split(",")
} | {
    "alt+left": "cursor_word_left",
    "alt+right": "cursor_word_right",
    "alt+b": "cursor_word_left",
    "alt+f": "cursor_word_right",
    "alt+z": "redo",  # ctrl+y and ctrl+r are the app's
}


class Editor(TextArea):
    def __init__(self, id: str) -> None:
        super().__init__(id=id, compact=True, highlight_cursor_line=False)
        self.cursor_blink = False  # a blink is a timer, and an idle app has none
        self.match_cursor_bracket = False

    async def press(self, event: events.Key) -> None:
        if event.is_printable and event.character:
            self.type(event.character)
        elif action := _EDITING_KEYS.get(event.key):
            await self.app.run_action(action, self)

    def type(self, text: str) -> None:
        """Put text at the cursor, as typed or pasted."""
        text = terminal_safe(text.replace("\r\n", "\n").replace("\r", "\n"))
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def set_text(self, text: str) -> None:
        if not (text or self.text):  # as at most switches of session, where loading would cost a tenth
            self.history.clear()
            return
        self.load_text(terminal_safe(text))
        self.move_cursor(self.document.end)

    def set_placeholder(self, text: str) -> None:
        self.placeholder = Content(terminal_safe(text))  # a plain str would be parsed as markup

    @property
    def before_cursor(self) -> str:
        row, column = self.cursor_location
        return self.document[row][:column]

    @property
    def on_first_line(self) -> bool:
        return self.navigator.is_first_wrapped_line(self.cursor_location)

    @property
    def on_last_line(self) -> bool:
        return self.navigator.is_last_wrapped_line(self.cursor_location)
