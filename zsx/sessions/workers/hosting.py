"""What runs each kind of session. It loads on the worker's thread, and only for that kind."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from zsx.agent.options import WorkerOptions
from zsx.config.folders import Folders
from zsx.store.journal import Journal

if TYPE_CHECKING:
    from zsx.agent.hosted import HostedSession


def hosted(
    journal: Journal, folders: Folders, options: WorkerOptions, wake: Callable[[], None]
) -> "HostedSession":
    if not journal.state.is_driven:
        from zsx.agent.session import NativeSession

        return NativeSession(journal, folders, options, wake)
    from zsx.sessions.watching.transcripts import IndexedTranscripts

    if journal.state.kind == "pane":
        from zsx.drivers.panes.session import PaneSession

        return PaneSession(journal, options, wake, IndexedTranscripts(folders))
    from zsx.drivers.acp.session import AcpSession

    return AcpSession(journal, folders, options, wake, IndexedTranscripts(folders))
