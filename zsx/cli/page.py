"""The process that `zsx serve` starts for each page: the app, on Textual's web protocol."""

import gc
import sys
from contextlib import closing, nullcontext

from zsx.agent.options import WorkerOptions
from zsx.config.folders import Folders
from zsx.core.errors import UsageError, ZsxError
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import working_folder
from zsx.sessions.opening import open_sessions
from zsx.sessions.prefixes import NoSuchSessionError
from zsx.sessions.read_only import ReadOnlySessions, confined


def show_page(access: str, prefix: str, width: str, height: str) -> None:
    from zsx.ui.desk import Launch, Page
    from zsx.ui.launch import run_app

    folders, is_read_only = Folders.from_environment(), access != "full"
    sessions = ReadOnlySessions(folders) if is_read_only else open_sessions(folders, WorkerOptions(True))
    with closing(sessions), confined(folders) if is_read_only else nullcontext():
        session, problem, awaited = None, "", ""
        try:
            session = sessions.find(prefix, in_haste=True) if prefix else None
        except UsageError as error:  # an old link still opens the app
            problem = str(error)
            if isinstance(error, NoSuchSessionError) and type(sessions) not in (Sessions, ReadOnlySessions):
                awaited = prefix  # to ask the hosts now would let a dead one hold up the page
        page = Page(int(width), int(height), problem, awaited)
        run_app(sessions, Launch(working_folder(), session, page=page, is_read_only=is_read_only))


if __name__ == "__main__":
    gc.disable()  # the app turns it back on once it has painted
    try:
        show_page(*sys.argv[1:])
    except ZsxError as error:
        sys.exit(f"\n{' '.join(str(error).split())}")  # the page shows the last line
