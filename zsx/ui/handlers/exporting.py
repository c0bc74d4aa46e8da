"""Writing the open session to a file."""

import asyncio
import os
import re
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from zsx.core.errors import UsageError, ZsxError
from zsx.core.figures import plural
from zsx.sessions.host import Sessions
from zsx.ui.handlers.base import HandlerBase

if TYPE_CHECKING:
    from zsx.sessions.transfer.exporting import Format


class ExportingHandlers(HandlerBase):
    def do_export(self, argument: str = "") -> None:
        """`argument` is a format, or a file's name, which is taken from the folder that zsx was started in."""
        from zsx.sessions.transfer.exporting import FORMATS, format_of, is_taken
        from zsx.ui.dialogs.questions import Confirm

        desk, argument = self.desk, argument.strip()
        session, folder = desk.session.id, desk.launch.cwd
        if named := FORMATS.get(argument.lower() or "md"):
            names = (f"zsx-{session[:8]}{f'-{n}' if n > 1 else ''}.{named}" for n in count(1))
            path = next(folder / name for name in names if not os.path.lexists(folder / name))
        elif re.fullmatch(r"\w+", argument):
            raise UsageError(f'There is no format "{argument}". Give md, html, jsonl, or a file\'s name.')
        else:
            path = folder / os.path.expanduser(argument)  # noqa: PTH111
        format, replacing = format_of(path), is_taken(path)

        def start() -> None:
            desk.say(f"Exporting to {path.name}…")
            self.app.run_worker(self._export(session, format, path, replacing), group="export")

        if replacing:
            self.app.open_dialog(Confirm(self.app, "Export", f"{path} exists. Replace it?", "replace", start))
        else:
            start()

    async def _export(self, session: str, format: "Format", path: Path, replacing: bool) -> None:
        desk = self.desk
        try:
            masked = await asyncio.to_thread(_write, desk.sessions, session, format, path, replacing)
        except ZsxError as error:
            news, is_error = str(error), True
        else:
            place = path.name if path.parent == desk.launch.cwd else str(path)
            secrets = f" · {plural(masked, 'likely secret')} masked" if masked else ""
            news, is_error = f"Exported to {'./' if place == path.name else ''}{place}{secrets}", False
        self.app.attempt(lambda: desk.say(news, is_error=is_error))


def _write(shared: Sessions, session: str, format: "Format", path: Path, replacing: bool) -> int:
    """Gives how many secrets were masked."""
    from zsx.core.masking import Masker
    from zsx.sessions.transfer.exporting import exported, save

    masker = Masker()
    with shared.apart() as sessions:
        save(exported(sessions, session, format, masker), path, replacing=replacing)
    return masker.count
