"""Who handles an action: the open dialog, time travel, or the main screen."""

from typing import TYPE_CHECKING

from zsx.config.actions import ACTIONS
from zsx.core.errors import UsageError
from zsx.ui.handlers.base import RETURN_TO_NOW

if TYPE_CHECKING:
    from zsx.ui.app import ZsxApp

# While a dialog is open, these act on what is behind it. Any other action of the main screen closes it first.
_KEEP_DIALOG = ("page_up", "page_down", "top", "bottom", "expand", "copy")


def dispatch(app: "ZsxApp", action: str, argument: str) -> None:
    if app.dialog:
        usual = app.dialog.do_back if action == "interrupt" else None
        if handler := getattr(app.dialog, f"do_{action}", usual):
            handler()
            return
    takers = (app.handlers,) if app.dialog else (app.travel, app.handlers)
    if not any(hasattr(each, f"do_{action}") for each in takers):
        return  # a key that this dialog does not use, or a click on what has closed since
    if reason := app.handlers.why_not(action):
        raise UsageError(f"{ACTIONS[action].summary if action in ACTIONS else 'Not now'}: {reason}.")
    if action not in _KEEP_DIALOG:
        app.close_dialog()
    if app.travel and action in RETURN_TO_NOW:
        app.show(app.desk.shown.id)
    handler = getattr(app.travel, f"do_{action}", None) or getattr(app.handlers, f"do_{action}")
    handler(*([argument] if argument else []))
