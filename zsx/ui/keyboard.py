"""Where each key and paste goes.

Textual would pass them through each widget's own queue, where an Enter can overtake the text typed
before it. Here each is dealt with in full before the next.
"""

from typing import TYPE_CHECKING

from textual import events
from textual.keys import key_to_character

from zsx.config.actions import Context
from zsx.config.keymap import normal_key
from zsx.sessions.inputs import MAX_PROMPT_CHARACTERS
from zsx.ui.views.cramped import is_cramped

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

_SPELT_OUT = {"slash": "/", "backslash": "\\", "minus": "-"}  # Textual cannot turn these back


async def press(app: "ZsxApp", event: events.Key) -> None:
    desk, dialog, key = app.desk, app.dialog, _name(event)
    own: Context = "travel" if desk.past else desk.zone
    contexts: tuple[Context, ...] = dialog.contexts if dialog else (own, "anywhere")
    action = next((action for context in contexts if (action := desk.keymap.action(context, key))), None)
    if dialog and is_cramped(app.size) and action not in ("back", "interrupt") and "quitting" not in contexts:
        return  # nothing is approved or deleted unseen
    if action != "interrupt":
        desk.interrupted_at = 0
    had_error = desk.flash is not None and desk.flash.is_error
    if had_error:
        desk.flash = None
    if dialog and dialog.yields_to_typing and event.is_printable and not hasattr(dialog, f"do_{action}"):
        app.attempt(dialog.do_back)
        if app.dialog is None and own == "composer":  # anywhere else it would be a command
            await press(app, event)
    elif action:
        await app.mount_dialog_frame()
        desk.perform(action, key if action == "go_to" else "")
    elif dialog and dialog.placeholder is not None:
        await app.frame.field.press(event)
        _field_edited(app)
    elif not dialog and desk.launch.is_read_only:
        desk.perform("send")  # which is refused
    elif not dialog and desk.zone == "composer":
        shape = app.main.composer_shape
        await app.composer.press(event)
        app.draft_changed(redraw=had_error or shape != app.main.composer_shape)
    elif event.is_printable and not dialog:
        desk.say("Nothing can be written in the past" if desk.past else f"The {desk.zone} has the keyboard")
        app.redraw()
    elif had_error:
        app.redraw()


def paste(app: "ZsxApp", text: str) -> None:
    if len(text) > MAX_PROMPT_CHARACTERS:
        problem = f"That paste is over the limit of {MAX_PROMPT_CHARACTERS:,} characters. Save it, and name it with @."
        app.desk.say(problem, is_error=True)
        app.redraw()
    elif app.dialog is None and app.desk.launch.is_read_only:
        app.desk.perform("send")
    elif app.dialog is None:
        if app.travel:
            app.travel.do_travel()
        app.enter("composer")
        app.composer.editor.type(text)
        app.composer.completion = None
        app.draft_changed(redraw=True)
    elif app.dialog.placeholder is not None:
        app.frame.field.type(" ".join(text.splitlines()))
        _field_edited(app)


def _field_edited(app: "ZsxApp") -> None:
    if app.dialog and app.dialog.text != app.frame.field.text:
        app.dialog.text = app.frame.field.text
        app.attempt(app.dialog.text_changed)


def _name(event: events.Key) -> str:
    """The key as config.toml writes it: "?" and "ctrl+]", where Textual spells them out."""
    if event.is_printable and event.character and event.character != " ":
        return event.character
    *modifiers, base = event.key.split("+")
    character = key_to_character(base) if "_" in base else _SPELT_OUT.get(base)
    return normal_key("+".join([*modifiers, character or base]))
