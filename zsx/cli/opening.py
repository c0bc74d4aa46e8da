"""The sessions that a command works on: this machine's, or those of the one that it was routed to."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from zsx.agent.options import WorkerOptions
from zsx.cli.hosts.choice import chosen
from zsx.cli.output import progress, warn
from zsx.config.folders import Folders
from zsx.sessions.host import Sessions


@contextmanager
def opened(options: WorkerOptions | None = None) -> Iterator[Sessions]:
    """By default, the workers that it starts outlive the command."""
    options = options or WorkerOptions(is_detached=True)
    with closing(chosen.linked or Sessions(Folders.from_environment(), options)) as sessions:
        sessions.on_progress = progress("Reading other agents' transcripts")
        try:
            yield sessions
        finally:
            if warning := sessions.take_warning():
                warn(warning)
