"""`zsx lark`."""

import os
import signal
import threading
from collections.abc import Callable
from pathlib import Path

from zsx.agent.options import WorkerOptions
from zsx.config.extras import require_extra
from zsx.config.folders import Folders
from zsx.config.lark import LarkSettings
from zsx.config.settings import load_settings
from zsx.core.errors import UsageError, ZsxError
from zsx.sessions.host import Sessions
from zsx.sessions.inputs import project_folder

_CONNECT_S = 30


def lock_path(folders: Folders) -> Path:
    return folders.data / "lark.lock"


def check_setup(settings: LarkSettings, secret: str) -> None:
    require_extra("lark")
    if not settings.app_id:
        raise UsageError("No app is set. Run `zsx config set lark.app_id ID`, with the id from its console.")
    if not secret.strip():
        raise UsageError(f"{settings.app_secret_env} is not set. Put the app's secret in that variable.")
    project_folder(Path(settings.folder))


def run_bridge(report: Callable[[str], None]) -> None:
    from filelock import FileLock, Timeout

    # All that matters is on disk at every moment, and the SDK has no way to stop.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    folders = Folders.from_environment()
    settings = load_settings(folders.config_file).lark
    secret = os.environ.pop(
        settings.app_secret_env, ""
    ).strip()  # so that no worker, agent or pane inherits it
    check_setup(settings, secret)
    sessions = Sessions(folders, WorkerOptions(is_detached=True))
    try:
        with FileLock(lock_path(folders), blocking=False, mode=0o600):
            _serve(sessions, settings, secret, report)
    except Timeout:
        raise ZsxError(
            "Another `zsx lark` is running, and two would post everything twice. Stop that one."
        ) from None


def _serve(sessions: Sessions, settings: LarkSettings, secret: str, report: Callable[[str], None]) -> None:
    from zsx.remote.chat.bridge import Bridge
    from zsx.remote.chat.context import Context
    from zsx.remote.lark.sdk import Api, Connection
    from zsx.remote.lark.service import LarkService

    service = LarkService(settings, Api(settings, secret).call)
    context = Context(sessions, service, lambda all_settings: all_settings.lark, report)
    bridge, failures = Bridge(context), list[ZsxError]()
    connection = Connection(settings, secret, service.bot(), bridge, report)

    def fail(error: ZsxError) -> None:
        failures.append(error)
        context.is_closing.set()
        connection.is_up.set()

    connection.on_failure = fail
    threading.Thread(target=connection.start, name="zsx-lark", daemon=True).start()
    if not connection.is_up.wait(_CONNECT_S):
        raise ZsxError(f"{service.name} has not answered in {_CONNECT_S} s. Check the network.")
    if not failures:
        report(f"Connected to {service.name}. New threads work in {project_folder(Path(settings.folder))}.")
        if not settings.users:
            report("lark.users is empty, so nobody is admitted. Write to the bot, and it tells you your id.")
        bridge.run()
    raise failures[0]
