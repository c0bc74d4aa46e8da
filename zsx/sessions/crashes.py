"""What to tell the user of an error that nothing expected."""

import traceback
from contextlib import closing, suppress

from zsx.config.folders import Folders
from zsx.core.errors import ZsxError, explained
from zsx.core.keys import without_keys
from zsx.store.database import DamagedError
from zsx.store.log import Log


def report_crash(error: BaseException, folders: Folders) -> str:
    """The report has no local variables in it: they could hold a key."""
    if isinstance(error, ZsxError) or (isinstance(error, OSError) and error.strerror):
        return explained(error)
    try:  # a garbled value can trip up any code that reads it
        with closing(Log(folders.database)) as log:
            log.database.verify()
    except DamagedError as damage:
        return str(damage)
    except ZsxError:
        pass
    path, said = (
        folders.data / "crash.txt",
        without_keys(f"zsx hit a fault of its own ({error!r}). Your sessions are saved."),
    )
    with suppress(OSError):
        path.touch(mode=0o600)
        path.write_text(without_keys("".join(traceback.format_exception(error))), errors="replace")
        return f"{said} Please report it with {path}."
    return f"{said} Please report it."
