"""`recover`."""

from contextlib import suppress
from pathlib import Path

from zsx.cli.output import say, say_json
from zsx.config.folders import Folders
from zsx.config.settings import load_settings
from zsx.core.errors import ZsxError
from zsx.core.events import SessionStarted
from zsx.core.figures import plural
from zsx.store.log import LESSONS
from zsx.store.recovery import recover


def recover_log(as_json: bool) -> None:
    folders = Folders.from_environment()
    model = ""
    with suppress(ZsxError):  # what damaged the log may have damaged the config too
        model = load_settings(folders.config_file).model or ""
    # Nothing says where it worked, so it starts in the mode that changes nothing.
    recovered = recover(folders.database, SessionStarted(str(Path.home()), model, "plan"))
    if as_json:
        counts = recovered.salvaged._asdict() if recovered else {"sessions": 0, "events": 0, "lost": {}}
        say_json({"damaged": bool(recovered), "kept_in": recovered and str(recovered.kept_in), **counts})
    elif recovered is None:
        say(f"{folders.database} is not damaged. Nothing was changed.")
    else:
        sessions, events, lost = recovered.salvaged
        say(f"Recovered {plural(sessions, 'session')} and {plural(events, 'event')}.")
        for stream, count in lost.items():
            say(f"{'Lessons' if stream == LESSONS else stream[:8]}: {plural(count, 'event')} lost.")
        say(f"The damaged files are in {recovered.kept_in}, unchanged.")
