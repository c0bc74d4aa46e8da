"""`zsx relayed ABOUT COMMAND…`: the far end of `forwarding`."""

import os
import select
import signal
import sys
import threading

import msgspec

from zsx.core.errors import UsageError
from zsx.core.text import one_line
from zsx.sessions.machines.paths import first_folder

BEGUN = b"zsx-relayed\n"  # on stdout and stderr, after whatever the login has printed


class _About(msgspec.Struct):
    host: str  # what the other machine calls this one
    folders: list[str] = []
    needs_folder: bool = False
    tool_of: str = ""  # the session whose tool gave the command, which may then do no more than one here


def take_over(arguments: list[str]) -> list[str]:
    """Gives the arguments to go on with."""
    from zsx.core.host_names import NO_HOSTS
    from zsx.sessions import views

    try:
        about = msgspec.json.decode("".join(arguments[:1]), type=_About)
    except (msgspec.DecodeError, UnicodeError):
        raise UsageError("`zsx relayed` is for another machine's zsx. Give --host there.") from None
    if not sys.stdout.isatty():
        for descriptor in (1, 2):
            os.write(descriptor, BEGUN)
        threading.Thread(target=_hang_up_with_the_link, daemon=True).start()
    views.this_host = about.host
    if about.tool_of:
        os.environ["ZSX_SESSION"] = about.tool_of
    if folder := first_folder(about.folders):
        os.chdir(folder)
    elif about.needs_folder:
        raise no_folder(about.host, about.folders)
    return [NO_HOSTS, *arguments[1:]]


def no_folder(host: str, tried: list[str]) -> UsageError:
    return UsageError(
        f"{host} has no folder {one_line(' or '.join(tried), 300)}. Name one of its folders with --cwd,"
        " or start from a folder that both machines have."
    )


def _hang_up_with_the_link() -> None:
    """sshd signals only a command that has a terminal."""
    poll = select.poll()
    poll.register(sys.stdout, select.POLLERR | select.POLLHUP)  # macOS watches nothing for POLLERR alone
    if any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll()):
        os.kill(os.getpid(), signal.SIGHUP)
